//! Logging in on a new connection.

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use rsasl::prelude::{Mechname, SASLClient, SASLConfig};

use super::connection::Connection;
use super::requests::name;
use super::token::TokenCommand;
use crate::error::{Problem, listed};

pub enum Login {
    Password {
        mechanism: String,
        user: String,
        password: String,
    },
    /// Confluent Cloud needs the extensions `logicalCluster` and `identityPoolId`.
    Token {
        command: TokenCommand,
        extensions: Vec<(String, String)>,
    },
}

impl Login {
    pub fn on(&self, connection: &mut Connection) -> Result<(), Problem> {
        match self {
            Login::Password { mechanism, user, password } => {
                by_password(mechanism, user, password, connection)
            }
            Login::Token { command, extensions } => {
                choose("OAUTHBEARER", connection)?;
                let refused = Problem::new(
                    format!("{} refused the token", connection.broker),
                    "check that the --token-command prints a fresh token for this cluster",
                );
                // RFC 7628. The broker answers a good token with nothing, and a bad one with its reason.
                let extensions: String =
                    extensions.iter().map(|(key, value)| format!("{key}={value}\x01")).collect();
                let message =
                    format!("n,,\x01auth=Bearer {}\x01{extensions}\x01", command.token()?);
                exchange(message.into(), connection)?
                    .filter(Bytes::is_empty)
                    .map(drop)
                    .ok_or(refused)
            }
        }
    }
}

fn by_password(
    mechanism: &str,
    user: &str,
    password: &str,
    connection: &mut Connection,
) -> Result<(), Problem> {
    choose(mechanism, connection)?;
    let refused = Problem::new(
        format!("{} refused the user name or the password", connection.broker),
        format!(
            "check both in the --command-config, and that the user has credentials for {mechanism}"
        ),
    );
    let client = SASLConfig::with_credentials(None, user.to_owned(), password.to_owned())
        .ok()
        .map(SASLClient::new);
    let session = client
        .zip(Mechname::parse(mechanism.as_bytes()).ok())
        .and_then(|(client, name)| client.start_suggested(&[name]).ok());
    let mut session = session.expect("rsasl is built with each mechanism that a file may name");
    let mut challenge: Option<Bytes> = None;
    loop {
        let mut message = Vec::new();
        let state =
            session.step(challenge.as_deref(), &mut message).map_err(|_| refused.clone())?;
        if state.has_sent_message() {
            challenge = Some(exchange(message, connection)?.ok_or_else(|| refused.clone())?);
        }
        if state.is_finished() {
            return Ok(());
        }
    }
}

fn choose(mechanism: &str, connection: &mut Connection) -> Result<(), Problem> {
    let answer =
        connection.ask(&SaslHandshakeRequest::default().with_mechanism(name(mechanism)))?;
    let broker = &connection.broker;
    match ResponseError::try_from_code(answer.error_code) {
        None => Ok(()),
        Some(ResponseError::UnsupportedSaslMechanism) => Err(Problem::new(
            format!("{broker} does not offer {mechanism}"),
            format!(
                "set sasl.mechanism to one of {}",
                listed(&Vec::from_iter(answer.mechanisms.iter().map(|name| name.as_str())))
            ),
        )),
        Some(_) => Err(Problem::new(
            format!("{broker} takes no SASL login on this port"),
            "set security.protocol to PLAINTEXT or SSL, or use the port of a SASL listener",
        )),
    }
}

/// Sends one SASL message, and returns the reply, or None if the broker refuses. The broker's reason is
/// dropped, since it may repeat a secret that was sent.
fn exchange(message: Vec<u8>, connection: &mut Connection) -> Result<Option<Bytes>, Problem> {
    let answer =
        connection.ask(&SaslAuthenticateRequest::default().with_auth_bytes(message.into()))?;
    Ok((answer.error_code == 0).then_some(answer.auth_bytes))
}
