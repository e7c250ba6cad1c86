//! The closed list of requests.
//! A connection sends no other, so lagsim cannot join a group, commit, fetch or change anything.
//!
//! `FindCoordinator` is not listed, since it can create `__consumer_offsets`.
//! The broker that lists a group is its coordinator.

use std::ops::RangeInclusive;

use kafka_protocol::messages as kafka;
use kafka_protocol::protocol::{Request, StrBytes};

pub trait ReadOnly: Request {
    const NAME: &str;
    /// The versions that lagsim can fill in and read.
    const USABLE: RangeInclusive<i16>;

    /// The milliseconds for which the broker asks the client to wait.
    fn throttle(_answer: &Self::Response) -> i32 {
        0
    }
}

macro_rules! read_only {
    ($($request:ident $versions:expr $(, $throttle:ident)?;)*) => {$(
        impl ReadOnly for kafka::$request {
            const NAME: &str = stringify!($request);
            const USABLE: RangeInclusive<i16> = $versions;

            $(fn throttle(answer: &Self::Response) -> i32 {
                answer.$throttle
            })?
        }
    )*};
}

read_only! {
    ApiVersionsRequest 0..=0;
    SaslHandshakeRequest 1..=1;
    SaslAuthenticateRequest 0..=2;
    // Before version 4, a request for a topic's metadata can create that topic.
    MetadataRequest 4..=12, throttle_time_ms;
    ListGroupsRequest 1..=5, throttle_time_ms;
    DescribeGroupsRequest 1..=5, throttle_time_ms;
    ConsumerGroupDescribeRequest 0..=1, throttle_time_ms;
    ShareGroupDescribeRequest 1..=1, throttle_time_ms;
    OffsetFetchRequest 3..=9, throttle_time_ms;
    DescribeShareGroupOffsetsRequest 0..=1;
    ListOffsetsRequest 2..=7, throttle_time_ms;
    DescribeConfigsRequest 1..=4, throttle_time_ms;
    DescribeLogDirsRequest 1..=4, throttle_time_ms;
}

/// With no topics, the answer only names the brokers.
pub fn metadata<'a>(topics: impl IntoIterator<Item = &'a String>) -> kafka::MetadataRequest {
    let topic = |topic: &String| {
        kafka::metadata_request::MetadataRequestTopic::default().with_name(Some(name(topic)))
    };
    kafka::MetadataRequest::default()
        .with_topics(Some(topics.into_iter().map(topic).collect()))
        .with_allow_auto_topic_creation(false)
}

/// A topic's or a group's name, as the protocol holds it.
pub fn name<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.to_owned()).into()
}
