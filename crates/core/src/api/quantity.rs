//! Kubernetes quantities, such as `10Gi` and `500m`.

use std::borrow::Cow;
use std::fmt;

use k8s_openapi::apimachinery::pkg::api::resource;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES: [&str; 6] = ["k", "M", "G", "T", "P", "E"];

/// An amount as the user spelled it. Two quantities are equal when their amounts are.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "resource::Quantity")]
pub struct Quantity {
    text: String,
    amount: f64,
}

impl Quantity {
    /// Reads it as Kubernetes does, such as `10Gi` or `500m`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (number, factor) = split_suffix(text);
        match number.parse::<f64>().map(|number| number * factor) {
            Ok(amount) if amount.is_finite() && amount >= 0.0 => Ok(Self { text: text.to_owned(), amount }),
            _ => Err(format!("{text:?} is not a quantity such as 10Gi, 512Mi or 500m")),
        }
    }

    /// Whole units, such as bytes, rounded up as Kubernetes does.
    pub fn units(&self) -> u128 {
        self.millis().div_ceil(1000)
    }

    pub(crate) fn millis(&self) -> u128 {
        (self.amount * 1000.0).round() as u128
    }
}

fn split_suffix(text: &str) -> (&str, f64) {
    for (suffixes, base) in [(BINARY_SUFFIXES, 1024_f64), (DECIMAL_SUFFIXES, 1000_f64)] {
        for (power, suffix) in (1..).zip(suffixes) {
            if let Some(number) = text.strip_suffix(suffix) {
                return (number, base.powi(power));
            }
        }
    }
    text.strip_suffix('m').map_or((text, 1.0), |number| (number, 0.001))
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.millis() == other.millis()
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl Serialize for Quantity {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl TryFrom<resource::Quantity> for Quantity {
    type Error = String;

    fn try_from(quantity: resource::Quantity) -> Result<Self, String> {
        Self::parse(&quantity.0)
    }
}

impl From<&Quantity> for resource::Quantity {
    fn from(quantity: &Quantity) -> Self {
        Self(quantity.text.clone())
    }
}

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        // Kubernetes' int-or-string would reject `cpu: 0.5`, which a pod spec accepts.
        json_schema!({
            "x-kubernetes-preserve-unknown-fields": true,
            "pattern": r"^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_amount_are_equal() {
        for (left, right) in [("10Gi", "10240Mi"), ("0.5", "500m"), ("1e3", "1k"), ("1.5Ki", "1536"), ("1E", "1000P")] {
            assert_eq!(Quantity::parse(left), Quantity::parse(right));
        }
        assert_eq!(Quantity::parse("10G").unwrap().units(), 10_000_000_000);
    }

    #[test]
    fn what_kubernetes_rejects_is_rejected() {
        for text in ["10GB", "10 Gi", "10gi", "", "-1", "inf", "NaN", "Gi"] {
            assert!(Quantity::parse(text).is_err(), "{text}");
        }
    }
}
