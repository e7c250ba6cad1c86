//! How to connect and log in, from the `client.properties` that Kafka's tools take.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use regex_lite::Regex;

use super::sasl::Login;
use super::stores::Store;
use super::token::TokenCommand;
use crate::error::{Error, Problem};
use crate::live::tls::{self, Identity};
use crate::text;

const TIMEOUT: Duration = Duration::from_secs(10);
const PROTOCOLS: [&str; 4] = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"];

pub struct Config {
    pub(super) tls: Option<Arc<rustls::ClientConfig>>,
    pub(super) login: Option<Login>,
    /// The time allowed for connecting, and for each answer.
    pub(super) timeout: Duration,
}

/// A file's keys and values. A value may be a secret, so no error repeats one, except the path of a store.
#[derive(Default)]
struct Properties(BTreeMap<String, String>);

impl Config {
    pub fn read(file: Option<&Path>, token_command: Option<&str>) -> Result<Config, Error> {
        let place = file.map_or("--token-command".to_owned(), |file| file.display().to_string());
        let text = file.map(|file| text::read_file(file, 1 << 22)).transpose()?.unwrap_or_default();
        Properties::parse(&text)
            .and_then(|properties| properties.config(token_command))
            .map_err(|problem| problem.at(place))
    }
}

impl Properties {
    fn parse(text: &str) -> Result<Properties, Problem> {
        let mut properties = Properties::default();
        let mut lines =
            java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8);
        lines
            .read_into(|key, value| drop(properties.0.insert(key, value.trim().to_owned())))
            .map_err(|error| {
                Problem::new(
                    format!(
                        "line {} is not a valid Java property",
                        error.line_number().unwrap_or(1)
                    ),
                    "write each backslash of a path twice, or use forward slashes",
                )
            })?;
        Ok(properties)
    }

    /// The value of the first of these `keys` that is set. Callers list Java's key before librdkafka's.
    fn get(&self, keys: &[&str]) -> Option<&str> {
        keys.iter()
            .find_map(|&key| self.0.get(key).filter(|value| !value.is_empty()))
            .map(String::as_str)
    }

    fn config(&self, token_command: Option<&str>) -> Result<Config, Problem> {
        let protocol = self.get(&["security.protocol"]).unwrap_or("PLAINTEXT").to_uppercase();
        if !PROTOCOLS.contains(&protocol.as_str()) {
            return Err(Problem::new(
                "security.protocol has an unknown value",
                format!("choose from {}", PROTOCOLS.join(", ")),
            ));
        }
        let has_sasl = protocol.starts_with("SASL");
        if token_command.is_some() && !has_sasl {
            return Err(Problem::new(
                "a token is sent only under SASL",
                "give a --command-config with security.protocol=SASL_SSL",
            ));
        }
        let millis = |text: &str| {
            text.parse()
                .ok()
                .filter(|&millis| (1..=3_600_000).contains(&millis))
                .map(Duration::from_millis)
        };
        let timeout = self.get(&["request.timeout.ms"]).map_or(Some(TIMEOUT), millis);
        Ok(Config {
            tls: protocol.ends_with("SSL").then(|| self.tls()).transpose()?,
            login: has_sasl.then(|| self.login(token_command)).transpose()?,
            timeout: timeout.ok_or_else(|| {
                Problem::new(
                    "request.timeout.ms is not a valid time",
                    "give whole milliseconds, up to an hour",
                )
            })?,
        })
    }

    fn tls(&self) -> Result<Arc<rustls::ClientConfig>, Problem> {
        let file = self.get(&["ssl.truststore.location", "ssl.ca.location"]);
        let trusted = match (self.get(&["ssl.truststore.certificates"]), file) {
            (Some(pem), _) => {
                Store::inline("ssl.truststore.certificates", pem).certificates(None)?
            }
            (_, Some(file)) => {
                Store::open(file)?.certificates(self.get(&["ssl.truststore.password"]))?
            }
            _ => tls::system_authorities(),
        };
        let algorithm = self.0.get("ssl.endpoint.identification.algorithm");
        let checks_names =
            algorithm.is_none_or(|algorithm| !["", "none"].contains(&algorithm.as_str()));
        tls::client(trusted, self.identity()?, checks_names)
    }

    fn identity(&self) -> Result<Option<Identity>, Problem> {
        let (password, key_password) =
            (self.get(&["ssl.keystore.password"]), self.get(&["ssl.key.password"]));
        let chain = self.get(&["ssl.keystore.certificate.chain"]).unwrap_or_default();
        let files = self.get(&["ssl.certificate.location"]).zip(self.get(&["ssl.key.location"]));
        let store =
            match (self.get(&["ssl.keystore.key"]), self.get(&["ssl.keystore.location"]), files) {
                (Some(key), ..) => Store::inline("ssl.keystore.key", &format!("{key}{chain}")),
                (_, Some(file), _) => Store::open(file)?,
                (.., Some((chain, key))) => Store::open(key)?.and(Store::open(chain)?),
                _ => return Ok(None),
            };
        store.identity(password, key_password).map(Some)
    }

    fn login(&self, token_command: Option<&str>) -> Result<Login, Problem> {
        let options = jaas_options(self.get(&["sasl.jaas.config"]).unwrap_or_default());
        if let Some(command) = token_command {
            let extension = |(key, value): (String, String)| {
                Some((key.strip_prefix("extension_")?.to_owned(), value))
            };
            return Ok(Login::Token {
                command: TokenCommand::new(command),
                extensions: options.into_iter().filter_map(extension).collect(),
            });
        }
        let mechanism =
            self.get(&["sasl.mechanism", "sasl.mechanisms"]).unwrap_or("GSSAPI").to_uppercase();
        let credential = |name: &str| {
            options.get(name).cloned().or(self.get(&[&format!("sasl.{name}")]).map(str::to_owned))
        };
        match (mechanism.as_str(), credential("username").zip(credential("password"))) {
            ("PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512", Some((user, password))) => {
                Ok(Login::Password { mechanism, user, password })
            }
            ("PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512", None) => Err(Problem::new(
                "the file lacks a user name or a password",
                "give both in the key sasl.jaas.config, as Kafka's tools need them",
            )),
            ("OAUTHBEARER" | "AWS_MSK_IAM", _) => Err(Problem::new(
                format!("{mechanism} needs a token, and lagsim fetches none itself"),
                "add --token-command with a command that prints a token",
            )),
            _ => Err(Problem::new(
                "lagsim cannot log in by this sasl.mechanism, whose default is GSSAPI (Kerberos)",
                "use PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER, or give lagsim the output of kafka-consumer-groups.sh",
            )),
        }
    }
}

/// The options of a JAAS line, whose values may be in either kind of quotes, or in none.
fn jaas_options(line: &str) -> BTreeMap<String, String> {
    let pattern = |pattern| Regex::new(pattern).expect("the pattern is valid");
    let option = pattern(r#"([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))"#);
    let escape = pattern(r"\\(.)");
    let pair = |found: regex_lite::Captures<'_>| {
        let (_, [key, value]) = found.extract();
        (key.to_owned(), escape.replace_all(value, "$1").into_owned())
    };
    option.captures_iter(line).map(pair).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_jaas_value_may_have_any_quotes_and_escapes() {
        let options = super::jaas_options(
            r#"x.PlainLoginModule required username='$Conn;a=b' password = "p\"w\\ '" extension_pool=lkc-1;"#,
        );
        assert_eq!(Vec::from_iter(options.values()), ["lkc-1", r#"p"w\ '"#, "$Conn;a=b"]);
    }
}
