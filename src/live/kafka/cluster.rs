//! Which broker a request goes to.
//! lagsim contacts only the bootstrap addresses, and the brokers that the cluster names.

use std::collections::BTreeMap;

use kafka_protocol::messages::MetadataResponse;

use super::config::Config;
use super::connection::{Address, Connection};
use super::requests;
use crate::error::Problem;

pub struct Cluster {
    config: Config,
    bootstrap: Vec<Address>,
    /// The connection for requests that any broker can answer.
    any: Option<Connection>,
    brokers: BTreeMap<i32, Broker>,
}

struct Broker {
    address: Address,
    /// None until the broker is first asked. A broker that has failed is not asked again before the next
    /// [`Cluster::find_brokers`].
    connection: Option<Result<Connection, Problem>>,
}

impl Cluster {
    pub fn new(bootstrap: Vec<Address>, config: Config) -> Cluster {
        Cluster { config, bootstrap, any: None, brokers: BTreeMap::new() }
    }

    pub fn size(&self) -> usize {
        self.brokers.len()
    }

    pub fn find_brokers(&mut self) -> Result<(), Problem> {
        let mut known = std::mem::take(&mut self.brokers);
        let answer = self.ask_any_of(&known, |connection| connection.ask(&requests::metadata([])));
        let MetadataResponse { brokers, .. } =
            answer.inspect_err(|_| self.brokers = std::mem::take(&mut known))?;
        for named in brokers {
            let address = Address { host: named.host.to_string(), port: named.port as u16 };
            let connection = known
                .remove(&named.node_id.0)
                .filter(|broker| broker.address == address)
                .and_then(|broker| broker.connection);
            self.brokers.insert(
                named.node_id.0,
                Broker { address, connection: connection.filter(Result::is_ok) },
            );
        }
        Ok(())
    }

    /// Why brokers have failed since the last [`Cluster::find_brokers`].
    pub fn failures(&self) -> Vec<Problem> {
        self.brokers
            .values()
            .filter_map(|broker| broker.connection.as_ref()?.as_ref().err().cloned())
            .collect()
    }

    pub fn ask_any<T>(
        &mut self,
        ask: impl Fn(&mut Connection) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let brokers = std::mem::take(&mut self.brokers);
        let answer = self.ask_any_of(&brokers, ask);
        self.brokers = brokers;
        answer
    }

    /// Tries the open connection, then each bootstrap address, then each of the `brokers`. If all fail,
    /// returns the error of the first new connection.
    fn ask_any_of<T>(
        &mut self,
        brokers: &BTreeMap<i32, Broker>,
        ask: impl Fn(&mut Connection) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        if let Some(answer) = self.any.as_mut().and_then(|connection| ask(connection).ok()) {
            return Ok(answer);
        }
        self.any = None;
        let named = brokers
            .iter()
            .filter(|(_, broker)| !self.bootstrap.contains(&broker.address))
            .map(|(&id, broker)| (&broker.address, Some(id)));
        let mut first_problem = None;
        for (address, id) in self.bootstrap.iter().map(|address| (address, None)).chain(named) {
            let answer = Connection::open(address, id, &self.config)
                .and_then(|mut connection| Ok((ask(&mut connection)?, connection)));
            match answer {
                Ok((answer, connection)) => {
                    self.any = Some(connection);
                    return Ok(answer);
                }
                Err(problem) => first_problem = first_problem.or(Some(problem)),
            }
        }
        Err(first_problem.expect("there is a bootstrap address"))
    }

    /// Calls `ask` for all brokers in parallel, with each broker's id. A broker that fails gives no answer,
    /// and is listed in [`Cluster::failures`].
    pub fn ask_each<T: Send>(
        &mut self,
        ask: impl Fn(i32, &mut Connection) -> Result<T, Problem> + Sync,
    ) -> Vec<T> {
        let (config, ask) = (&self.config, &ask);
        std::thread::scope(|scope| {
            let threads: Vec<_> = self
                .brokers
                .iter_mut()
                .map(|(&id, broker)| scope.spawn(move || broker.ask(id, config, ask)))
                .collect();
            threads
                .into_iter()
                .filter_map(|thread| {
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .collect()
        })
    }
}

impl Broker {
    fn ask<T>(
        &mut self,
        id: i32,
        config: &Config,
        ask: impl Fn(i32, &mut Connection) -> Result<T, Problem>,
    ) -> Option<T> {
        let connection = self
            .connection
            .get_or_insert_with(|| Connection::open(&self.address, Some(id), config));
        ask(id, connection.as_mut().ok()?).map_err(|problem| *connection = Err(problem)).ok()
    }
}
