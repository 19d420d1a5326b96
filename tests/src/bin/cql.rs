//! `cql SECRET STATEMENT...` runs statements in the lab, as an application with that connection Secret would,
//! and prints the text that they select. The demo uses it.

use anyhow::{Context, Result};
use rackwright_e2e::cassandra::client::{self, Login};
use rackwright_e2e::lab::Lab;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::tls::Caller;

#[tokio::main]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let namespace = Namespace { lab: Lab::connect().await?, name: "default".to_owned() };
    let secret = namespace.secret(&arguments.next().context("name the connection Secret")?).await?;
    let login = Login { username: secret["username"].clone(), password: secret["password"].clone() };
    let caller = Caller { authorities: secret["ca.crt"].clone(), host: secret["host"].clone(), identity: None };
    let session = client::connect_over_tls(&secret["uri"], &login, caller).await?;
    for statement in arguments {
        let result = session.query_unpaged(statement, ()).await?;
        if result.is_rows() {
            for row in result.into_rows_result()?.rows::<(String,)>()? {
                println!("{}", row?.0);
            }
        }
    }
    Ok(())
}
