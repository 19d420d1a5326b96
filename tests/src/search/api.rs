//! The REST API of one server, or of the client Service.

use anyhow::{Context, Result, ensure};
use reqwest::{Client, Method, StatusCode};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Api {
    pub(super) http: Client,
    pub(super) uri: String,
    pub(super) login: Option<(String, String)>,
}

impl Api {
    /// A server or a Service that no resource describes.
    pub fn at(uri: String, authority: &str) -> Result<Self> {
        let builder = crate::http::client(reqwest::Certificate::from_pem_bundle(authority.as_bytes())?);
        Ok(Self { http: builder.timeout(super::connection::DEADLINE).build()?, uri, login: None })
    }

    /// The same server under another user name and password, or with none.
    pub fn as_user(&self, login: Option<(&str, &str)>) -> Self {
        Self { login: login.map(|(username, password)| (username.into(), password.into())), ..self.clone() }
    }

    /// The answer, whatever its status.
    pub async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<(StatusCode, String)> {
        let mut request = self.http.request(method, format!("{}/{path}", self.uri));
        if let Some((username, password)) = &self.login {
            request = request.basic_auth(username, Some(password));
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let response = request.send().await?;
        Ok((response.status(), response.text().await?))
    }

    /// Fails unless the answer is a success.
    pub async fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let (status, text) = self.send(method.clone(), path, body).await?;
        ensure!(status.is_success(), "{method} {}/{path} gave {status}: {text:.500}", self.uri);
        serde_json::from_str(&text).with_context(|| format!("{method} {}/{path} gave {text:.500}", self.uri))
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.call(Method::GET, path, None).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Result<()> {
        self.call(Method::PUT, path, Some(&body)).await.map(drop)
    }

    /// The cluster's persistent settings, by their dotted names.
    pub async fn settings(&self) -> Result<Value> {
        Ok(self.get("_cluster/settings?flat_settings=true").await?["persistent"].take())
    }

    /// Sets persistent settings; `null` removes one.
    pub async fn set(&self, settings: Value) -> Result<()> {
        println!("setting {settings}");
        self.put("_cluster/settings", json!({ "persistent": settings })).await
    }

    /// One section, such as `settings` or `jvm`, of what the server tells about itself, beside its name and version.
    pub async fn about(&self, section: &str) -> Result<Value> {
        let answer = self.get(&format!("_nodes/_local/{section}?flat_settings=true")).await?;
        let node = answer["nodes"].as_object().and_then(|nodes| nodes.values().next());
        node.cloned().with_context(|| format!("the server does not describe itself: {answer}"))
    }
}
