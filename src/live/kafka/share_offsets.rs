//! `DescribeShareGroupOffsets`, whose version 1 kafka-protocol lacks.
//!
//! Version 1 came with Kafka 4.2, and adds each partition's lag. The start offset alone overstates lag, since
//! later records may already be acknowledged.

use bytes::Buf;
use kafka_protocol::messages::DescribeShareGroupOffsetsRequest;
use kafka_protocol::messages::GroupId;
use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;

use super::connection::Connection;
use super::decoding::Untrusted;
use crate::error::Problem;

pub struct GroupOffsets {
    pub id: String,
    pub topics: Vec<(String, Vec<PartitionOffsets>)>,
    pub error_code: i16,
}

/// An offset or a lag is -1 where the broker has none.
pub struct PartitionOffsets {
    pub number: i32,
    pub start: i64,
    pub lag: i64,
    pub error_code: i16,
}

/// The request is the same in both versions.
pub fn ask(ids: Vec<GroupId>, connection: &mut Connection) -> Result<Vec<GroupOffsets>, Problem> {
    let groups = ids.into_iter().map(|id| {
        DescribeShareGroupOffsetsRequestGroup::default().with_group_id(id).with_topics(None)
    });
    connection.ask_and_decode(
        &DescribeShareGroupOffsetsRequest::default().with_groups(groups.collect()),
        |bytes, version| {
            let _throttle = bytes.try_get_i32().ok()?;
            tables(bytes, |bytes| group(bytes, version))
        },
    )
}

fn group(bytes: &mut Untrusted, version: i16) -> Option<GroupOffsets> {
    let topic = |bytes: &mut Untrusted| {
        let (name, _topic_id) = (text(bytes)?, bytes.try_get_u128().ok()?);
        Some((name, tables(bytes, |bytes| partition(bytes, version))?))
    };
    Some(GroupOffsets {
        id: text(bytes)?,
        topics: tables(bytes, topic)?,
        error_code: error_code(bytes)?,
    })
}

fn partition(bytes: &mut Untrusted, version: i16) -> Option<PartitionOffsets> {
    let (number, start, _leader_epoch) =
        (bytes.try_get_i32().ok()?, bytes.try_get_i64().ok()?, bytes.try_get_i32().ok()?);
    let lag = if version >= 1 { bytes.try_get_i64().ok()? } else { -1 };
    Some(PartitionOffsets { number, start, lag, error_code: error_code(bytes)? })
}

fn error_code(bytes: &mut Untrusted) -> Option<i16> {
    let (code, _message) = (bytes.try_get_i16().ok()?, text(bytes)?);
    Some(code)
}

/// A compact array, each of whose items ends with tagged fields.
fn tables<T>(bytes: &mut Untrusted, item: impl Fn(&mut Untrusted) -> Option<T>) -> Option<Vec<T>> {
    let with_its_tags = |bytes: &mut Untrusted| {
        let item = item(bytes)?;
        for _ in 0..varint(bytes)? {
            let (_tag, length) = (varint(bytes)?, varint(bytes)?);
            bytes.try_copy_to_slice(&mut vec![0; length]).ok()?;
        }
        Some(item)
    };
    (1..varint(bytes)?).map(|_| with_its_tags(bytes)).collect()
}

fn text(bytes: &mut Untrusted) -> Option<String> {
    let mut text = vec![0; varint(bytes)?.saturating_sub(1)];
    bytes.try_copy_to_slice(&mut text).ok()?;
    String::from_utf8(text).ok()
}

fn varint(bytes: &mut Untrusted) -> Option<usize> {
    let byte = usize::from(bytes.try_get_u8().ok()?);
    Some(if byte < 0x80 { byte } else { byte & 0x7f | varint(bytes)? << 7 })
}
