//! The members and the commits of the groups that one broker coordinates.

use std::collections::BTreeMap;

use bytes::{Buf, Bytes};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::{self as kafka, GroupId};
use kafka_protocol::protocol::Decodable;

use super::connection::Connection;
use super::decoding::Untrusted;
use super::omissions::Omissions;
use super::requests::name;
use super::share_offsets;
use crate::error::Problem;
use crate::import::recording::{Group, Kind, Member};

const MEMBERS: &str = "the members of";
const COMMITS: &str = "the commits of";

#[derive(Default)]
pub struct Coordinated {
    /// Every consumer group that the broker lists, wanted or not.
    pub listed: Vec<String>,
    pub groups: BTreeMap<String, Group>,
    pub omissions: Omissions,
}

/// Records a group's assignor and members, and each partition's owner. This is a macro because the answers
/// for KIP-848 groups and share groups have the same fields but different types.
macro_rules! note_members {
    ($coordinated:expr, $answer:expr) => {
        for found in $answer.groups {
            let Some(group) =
                $coordinated.unless_refused(&found.group_id, found.error_code, MEMBERS)
            else {
                continue;
            };
            group.describe(&found.group_state, &found.assignor_name);
            for member in found.members {
                let topics = member
                    .assignment
                    .topic_partitions
                    .iter()
                    .map(|topic| (topic.topic_name.as_str(), &topic.partitions[..]));
                group.add_member(
                    Member::new(&member.member_id, &member.client_host, &member.client_id),
                    topics,
                );
            }
        }
    };
}

impl Coordinated {
    pub fn read(connection: &mut Connection, wanted: Option<&str>) -> Result<Coordinated, Problem> {
        let mut all = Coordinated::default();
        let listing = connection.ask(&kafka::ListGroupsRequest::default())?;
        all.omissions.is_fine(listing.error_code, "the groups of", &connection.broker);
        for listed in listing.groups {
            let kind =
                match (listed.group_type.to_lowercase().as_str(), listed.protocol_type.as_str()) {
                    ("consumer", _) => Kind::Consumer,
                    ("share", _) => Kind::Share,
                    ("streams", _) => Kind::Streams,
                    (_, "consumer" | "") => Kind::Classic,
                    // Kafka Connect's workers and the Schema Registry form groups too,
                    // but read nothing through them.
                    _ => continue,
                };
            let name = listed.group_id.to_string();
            if wanted.is_none_or(|wanted| wanted == name) {
                all.groups.insert(name.clone(), Group::new(kind, &listed.group_state));
            }
            all.listed.push(name);
        }
        all.read_members(connection)?;
        all.read_commits(connection)?;
        all.read_share_offsets(connection)?;
        Ok(all)
    }

    fn ids(&self, kinds: &[Kind]) -> Option<Vec<GroupId>> {
        let ids: Vec<_> = self
            .groups
            .iter()
            .filter(|(_, group)| kinds.contains(&group.kind))
            .map(|(id, _)| name(id))
            .collect();
        (!ids.is_empty()).then_some(ids)
    }

    fn unless_refused(&mut self, id: &str, code: i16, what: &'static str) -> Option<&mut Group> {
        self.groups.get_mut(id).filter(|_| self.omissions.is_fine(code, what, id))
    }

    fn read_members(&mut self, connection: &mut Connection) -> Result<(), Problem> {
        if let Some(ids) = self.ids(&[Kind::Classic]) {
            for found in
                connection.ask(&kafka::DescribeGroupsRequest::default().with_groups(ids))?.groups
            {
                let Some(group) = self.unless_refused(&found.group_id, found.error_code, MEMBERS)
                else {
                    continue;
                };
                group.describe(&found.group_state, &found.protocol_data);
                for member in found.members {
                    let assigned = classic_assignment(member.member_assignment)
                        .unwrap_or_default()
                        .assigned_partitions;
                    let topics =
                        assigned.iter().map(|topic| (topic.topic.as_str(), &topic.partitions[..]));
                    group.add_member(
                        Member::new(&member.member_id, &member.client_host, &member.client_id),
                        topics,
                    );
                }
            }
        }
        if let Some(ids) = self.ids(&[Kind::Consumer]) {
            note_members!(
                self,
                connection
                    .ask(&kafka::ConsumerGroupDescribeRequest::default().with_group_ids(ids))?
            );
        }
        if let Some(ids) = self.ids(&[Kind::Share]).filter(|_| knows_share_groups(connection)) {
            note_members!(
                self,
                connection.ask(&kafka::ShareGroupDescribeRequest::default().with_group_ids(ids))?
            );
        }
        Ok(())
    }

    /// Reads the committed offsets of all but share groups.
    /// Before Kafka 3.0, a request can name only one group.
    fn read_commits(&mut self, connection: &mut Connection) -> Result<(), Problem> {
        let Some(ids) = self.ids(&[Kind::Classic, Kind::Consumer, Kind::Streams]) else {
            return Ok(());
        };
        if connection.version::<kafka::OffsetFetchRequest>() >= Some(8) {
            let groups = ids
                .into_iter()
                .map(|id| OffsetFetchRequestGroup::default().with_group_id(id).with_topics(None));
            for found in connection
                .ask(&kafka::OffsetFetchRequest::default().with_groups(groups.collect()))?
                .groups
            {
                let commits = found.topics.iter().flat_map(|topic| {
                    topic.partitions.iter().map(|one| {
                        (
                            topic.name.as_str(),
                            one.partition_index,
                            one.committed_offset,
                            one.error_code,
                        )
                    })
                });
                self.note_commits(&found.group_id, found.error_code, commits);
            }
            return Ok(());
        }
        for id in ids {
            let found = connection.ask(
                &kafka::OffsetFetchRequest::default().with_group_id(id.clone()).with_topics(None),
            )?;
            let commits = found.topics.iter().flat_map(|topic| {
                topic.partitions.iter().map(|one| {
                    (topic.name.as_str(), one.partition_index, one.committed_offset, one.error_code)
                })
            });
            self.note_commits(&id, found.error_code, commits);
        }
        Ok(())
    }

    fn read_share_offsets(&mut self, connection: &mut Connection) -> Result<(), Problem> {
        let Some(ids) = self.ids(&[Kind::Share]).filter(|_| knows_share_groups(connection)) else {
            return Ok(());
        };
        for found in share_offsets::ask(ids, connection)? {
            self.omissions.is_fine(found.error_code, COMMITS, &found.id);
            for (topic, partitions) in &found.topics {
                for one in partitions {
                    if let Some(group) = self
                        .unless_refused(&found.id, one.error_code, COMMITS)
                        .filter(|_| one.start >= 0)
                    {
                        let position = group.position(topic, one.number);
                        (position.committed, position.lag) =
                            (Some(one.start), (one.lag >= 0).then_some(one.lag));
                    }
                }
            }
        }
        Ok(())
    }

    /// Each commit is a topic, a partition, an offset and an error code.
    /// An offset of -1 means that there is no commit.
    fn note_commits<'a>(
        &mut self,
        id: &str,
        code: i16,
        commits: impl Iterator<Item = (&'a str, i32, i64, i16)>,
    ) {
        self.omissions.is_fine(code, COMMITS, id);
        for (topic, partition, offset, code) in commits {
            if let Some(group) = self.unless_refused(id, code, COMMITS).filter(|_| offset >= 0) {
                group.position(topic, partition).committed = Some(offset);
            }
        }
    }
}

/// Whether the broker takes the requests that lagsim sends for share groups.
/// Kafka 4.0's preview has other versions.
fn knows_share_groups(connection: &Connection) -> bool {
    connection.version::<kafka::ShareGroupDescribeRequest>().is_some()
}

/// Decodes a classic member's assignment as version 0, which later versions only extend. A member has no
/// assignment while its group rebalances.
fn classic_assignment(bytes: Bytes) -> Option<kafka::ConsumerProtocolAssignment> {
    let mut bytes = Untrusted::new(bytes, false);
    bytes.try_get_i16().ok()?;
    kafka::ConsumerProtocolAssignment::decode(&mut bytes, 0).ok()
}
