//! Client libraries: which records a member gets, and what acknowledging them means.

pub mod barrier;
pub mod committer;
pub mod fetcher;
mod java;
mod librdkafka;
pub mod link;
pub mod position;
pub mod quota;
mod rocketmq;
pub mod round_trip;
pub mod seam;
mod share;

use enum_dispatch::enum_dispatch;

use self::committer::Committer;
use self::fetcher::{BytesOnly, Fetcher};
use self::java::Java;
use self::librdkafka::Librdkafka;
use self::link::Link;
use self::rocketmq::RocketMq;
use self::seam::Client;
use self::share::Share;
use super::pod_spec::PodSpec;
use super::records::{OffsetRange, RecordQueue};
use crate::engine::ids::{MemberId, PartitionId};
use crate::scenario::settings;
use crate::units::Time;

#[enum_dispatch(Client)]
#[derive(Clone)]
pub enum AnyClient {
    Java,
    RocketMq,
    Librdkafka,
    Share,
}

impl AnyClient {
    /// The Java client's fetcher, which is all that a shortcut needs of a client.
    #[inline(always)]
    pub fn java_fetcher(&mut self) -> Option<&mut Fetcher<BytesOnly>> {
        if let AnyClient::Java(java) = self { Some(&mut java.fetcher) } else { None }
    }

    pub fn new(client: settings::Client, member: MemberId) -> AnyClient {
        match client {
            settings::Client::Kafka => Java::default().into(),
            settings::Client::Librdkafka => Librdkafka::default().into(),
            settings::Client::Share => Share::new(member).into(),
            settings::Client::RocketMq => RocketMq::default().into(),
        }
    }
}
