//! One connection to one broker: a request, and then its answer.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kafka_protocol::messages::{ApiVersionsRequest, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion};
use rustls::pki_types::ServerName;

use super::config::Config;
use super::decoding::Untrusted;
use super::requests::{ReadOnly, name};
use crate::error::Problem;
use crate::live::tls;
use crate::units::show;

/// Kafka's own default for `socket.request.max.bytes`.
const LARGEST_ANSWER: usize = 100 << 20;
/// The first bytes of a TLS alert.
const TLS_ALERT: [u8; 2] = [0x15, 0x03];

#[derive(Clone, PartialEq)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

pub struct Connection {
    /// The broker's name in messages, as in `broker 2 at kafka-2:9092`.
    pub broker: String,
    socket: Socket,
    tls: Option<rustls::ClientConnection>,
    timeout: Duration,
    /// The lowest and the highest version that the broker takes, by the request's key.
    versions: BTreeMap<i16, (i16, i16)>,
    requests_sent: i32,
}

/// A socket whose deadline holds for a whole answer, however slowly its bytes come.
struct Socket {
    stream: TcpStream,
    deadline: Instant,
}

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

impl Connection {
    /// Connects and logs in. `id` is the broker's id, or None for a bootstrap address.
    pub fn open(
        address: &Address,
        id: Option<i32>,
        config: &Config,
    ) -> Result<Connection, Problem> {
        let broker = format!(
            "{} at {address}",
            id.map_or("the broker".to_owned(), |id| format!("broker {id}"))
        );
        let fix = match id {
            Some(_) => {
                "the cluster advertises that address: check that the broker is up, and run lagsim where its advertised.listeners can be reached"
            }
            None => "check the host and the port, and that this machine can reach them",
        };
        let unreachable = |error: &dyn std::error::Error| {
            Problem::new(format!("cannot reach {broker}: {error}"), fix)
        };
        let stream = address.connect(config.timeout).map_err(|error| unreachable(&error))?;
        let start_tls = |config| {
            let name =
                ServerName::try_from(address.host.clone()).map_err(|error| unreachable(&error))?;
            rustls::ClientConnection::new(Arc::clone(config), name)
                .map_err(|error| unreachable(&error))
        };
        let mut connection = Connection {
            tls: config.tls.as_ref().map(start_tls).transpose()?,
            broker,
            socket: Socket { stream, deadline: Instant::now() },
            timeout: config.timeout,
            versions: BTreeMap::from([(
                <ApiVersionsRequest as kafka_protocol::protocol::Request>::KEY,
                (0, 0),
            )]),
            requests_sent: 0,
        };
        let offered = connection.ask(&ApiVersionsRequest::default())?.api_keys;
        connection.versions =
            offered.iter().map(|api| (api.api_key, (api.min_version, api.max_version))).collect();
        config.login.iter().try_for_each(|login| login.on(&mut connection))?;
        Ok(connection)
    }

    /// The highest version of a request that both the broker and lagsim know.
    pub fn version<R: ReadOnly>(&self) -> Option<i16> {
        let &(lowest, highest) = self.versions.get(&R::KEY)?;
        R::USABLE.rev().find(|version| (lowest..=highest).contains(version))
    }

    pub fn ask<R: ReadOnly>(&mut self, request: &R) -> Result<R::Response, Problem> {
        let answer = self
            .ask_and_decode(request, |bytes, version| R::Response::decode(bytes, version).ok())?;
        std::thread::sleep(
            Duration::from_millis(R::throttle(&answer).max(0) as u64).min(self.timeout),
        );
        Ok(answer)
    }

    /// Sends the request, and gives `decode` the answer's body and version. For a version that kafka-protocol
    /// lacks, the request's body is encoded as in the latest version that it has.
    pub fn ask_and_decode<R: ReadOnly, T>(
        &mut self,
        request: &R,
        decode: impl FnOnce(&mut Untrusted, i16) -> Option<T>,
    ) -> Result<T, Problem> {
        let too_old = |broker: &str| {
            Problem::new(
                format!("{broker} supports no version of {} that lagsim can send", R::NAME),
                "lagsim reads Kafka 2.8 and later; for an older broker, give lagsim the output of kafka-consumer-groups.sh",
            )
        };
        let version = self.version::<R>().ok_or_else(|| too_old(&self.broker))?;
        self.requests_sent += 1;
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(self.requests_sent)
            .with_client_id(Some(name("lagsim")));
        let mut frame = vec![0; 4];
        header
            .encode(&mut frame, R::header_version(version))
            .and_then(|()| request.encode(&mut frame, version.min(R::VERSIONS.max)))
            .map_err(|_| too_old(&self.broker))?;
        let length = frame.len() as u32 - 4;
        frame[..4].copy_from_slice(&length.to_be_bytes());

        let mut bytes =
            Untrusted::new(self.exchange(&frame)?.into(), R::header_version(version) >= 2);
        let header = ResponseHeader::decode(&mut bytes, R::Response::header_version(version)).ok();
        let is_its_answer =
            header.is_some_and(|header| header.correlation_id == self.requests_sent);
        is_its_answer.then(|| decode(&mut bytes, version)).flatten().ok_or_else(|| self.garbled())
    }

    fn exchange(&mut self, frame: &[u8]) -> Result<Vec<u8>, Problem> {
        self.socket.deadline = Instant::now() + self.timeout;
        let mut length = [0; 4];
        let sent =
            self.on_the_stream(|stream| stream.write_all(frame).and_then(|()| stream.flush()));
        // If the broker ended the handshake, the write fails, and the read has the reason.
        let answered = self.on_the_stream(|stream| stream.read_exact(&mut length));
        match (sent, answered) {
            (Err(error), _) if error.kind() != ErrorKind::BrokenPipe => {
                return Err(self.failure(&error));
            }
            (_, answered) => answered.map_err(|error| self.failure(&error))?,
        }
        let mut answer = match u32::from_be_bytes(length) as usize {
            _ if length.starts_with(&TLS_ALERT) => {
                return Err(Problem::new(
                    format!("{} speaks TLS, and lagsim spoke plain text", self.broker),
                    "give a --command-config with security.protocol=SSL or SASL_SSL",
                ));
            }
            length @ ..=LARGEST_ANSWER => vec![0; length],
            _ => return Err(self.garbled()),
        };
        self.on_the_stream(|stream| stream.read_exact(&mut answer))
            .map_err(|error| self.failure(&error))?;
        Ok(answer)
    }

    fn on_the_stream(
        &mut self,
        act: impl FnOnce(&mut dyn Stream) -> io::Result<()>,
    ) -> io::Result<()> {
        match &mut self.tls {
            Some(tls) => act(&mut rustls::Stream::new(tls, &mut self.socket)),
            None => act(&mut self.socket),
        }
    }

    fn garbled(&self) -> Problem {
        Problem::new(
            format!("{} sent an answer that is not Kafka's protocol", self.broker),
            "check that the port is a Kafka listener's, and that no proxy changes the traffic",
        )
    }

    /// Explains an I/O error. A broker just closes the connection on a client that it does not understand, so
    /// the cause is inferred from how far the conversation got.
    fn failure(&self, error: &io::Error) -> Problem {
        let broker = &self.broker;
        if let Some(error) = error.get_ref().and_then(|inner| inner.downcast_ref()) {
            return tls::problem(
                error,
                broker,
                "give the cluster's CA certificate in ssl.truststore.location",
            );
        }
        if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock) {
            let what = format!(
                "{broker} did not answer within {}",
                show::time(self.timeout.as_secs_f64())
            );
            return Problem::new(
                what,
                "check that the broker is up, or raise request.timeout.ms in the --command-config",
            );
        }
        let (when, fix) = match (&self.tls, self.requests_sent) {
            (Some(tls), _) if tls.is_handshaking() => (
                "during the TLS handshake",
                "if this listener has no TLS, set security.protocol to PLAINTEXT or SASL_PLAINTEXT",
            ),
            (Some(_), 1) => (
                "after the TLS handshake",
                "if this listener asks for mutual TLS, give a certificate that it trusts in ssl.keystore.location",
            ),
            (None, 1) => (
                "at once",
                "check the port; if this listener has TLS, give a --command-config with security.protocol=SSL or SASL_SSL",
            ),
            (_, 2) => (
                "before any login",
                "if this listener needs SASL, give a --command-config with security.protocol=SASL_SSL or SASL_PLAINTEXT",
            ),
            _ => ("while lagsim was reading", "check that the broker is up, and try again"),
        };
        Problem::new(format!("{broker} closed the connection {when}"), fix)
    }
}

impl Address {
    /// Parses a list such as `kafka-1:9092,[::1]:9092`. As in Kafka's tools, an address may start with a
    /// listener's name, as in `SSL://kafka-1:9093`.
    pub fn list(text: &str) -> Result<Vec<Address>, Problem> {
        let address = |text: &str| {
            let (host, port) = text.trim().rsplit("://").next()?.rsplit_once(':')?;
            let is_a_host = !host.is_empty() && !host.contains(['@', '/', ' ']);
            Some(Address {
                host: host.trim_matches(['[', ']']).to_owned(),
                port: port.parse().ok().filter(|_| is_a_host)?,
            })
        };
        let addresses: Option<_> = text.trim_end_matches(',').split(',').map(address).collect();
        addresses.ok_or_else(|| {
            Problem::new(
                "this is not a list of HOST:PORT",
                "write it like kafka-1:9092,kafka-2:9092",
            )
        })
    }

    fn connect(&self, timeout: Duration) -> io::Result<TcpStream> {
        let mut outcome = Err(ErrorKind::NotFound.into());
        for address in (self.host.as_str(), self.port).to_socket_addrs()? {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, timeout));
        }
        outcome.and_then(|stream| stream.set_nodelay(true).map(|()| stream))
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", self.host, self.port)
    }
}

impl Socket {
    fn time_left(&self) -> io::Result<Option<Duration>> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() { Err(ErrorKind::TimedOut.into()) } else { Ok(Some(left)) }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(self.time_left()?)?;
        self.stream.read(buffer)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(self.time_left()?)?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
