//! Two mock brokers with one topic `t`. Broker N leads partition N, and broker 0 coordinates the groups.
//!
//! Each partition has 10,000 messages of 200 bytes, written evenly over the last hour. The group `g` stands at 5,000 and 7,500.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use bytes::Bytes;
use kafka_protocol::messages::{self as m, ApiKey};
use kafka_protocol::protocol::{Decodable, Encodable, StrBytes};

/// The highest version of each request in Kafka 2.8, and in Kafka 4.1.
const VERSIONS: [(ApiKey, i16, i16); 8] = [
    (ApiKey::Metadata, 11, 13),
    (ApiKey::ListGroups, 4, 5),
    (ApiKey::DescribeGroups, 5, 6),
    (ApiKey::OffsetFetch, 7, 9),
    (ApiKey::ListOffsets, 6, 10),
    (ApiKey::DescribeConfigs, 4, 4),
    (ApiKey::DescribeLogDirs, 2, 4),
    (ApiKey::ApiVersions, 3, 4),
];

/// Changes the bytes that a broker sends for a request, length included. With none, the broker closes the connection.
pub type Twist = dyn Fn(i32, ApiKey, Vec<u8>) -> Option<Vec<u8>> + Send + Sync;

#[derive(Default)]
pub struct World {
    pub is_old: bool,
    /// How many groups there are besides `g`. Those other groups have read everything.
    pub idle_groups: usize,
    pub has_an_open_transaction: bool,
    pub refuses_configs: bool,
    pub twist: Option<Box<Twist>>,
}

pub struct Mock {
    world: World,
    ports: [u16; 2],
    began_millis: i64,
    /// Each request that has come, with its broker.
    pub requests: Mutex<Vec<(i32, ApiKey)>>,
}

fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.to_owned()).into()
}

fn with<T: Default>(fill: impl FnOnce(&mut T)) -> T {
    let mut value = T::default();
    fill(&mut value);
    value
}

impl Mock {
    pub fn start(world: World) -> Arc<Mock> {
        let listeners = [0, 1].map(|_| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.each_ref().map(|listener| listener.local_addr().unwrap().port());
        let began_millis = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
        let mock = Arc::new(Mock { world, ports, began_millis, requests: Mutex::default() });
        for (id, listener) in (0..).zip(listeners) {
            let mock = Arc::clone(&mock);
            std::thread::spawn(move || {
                for stream in listener.incoming().flatten() {
                    let mock = Arc::clone(&mock);
                    std::thread::spawn(move || mock.serve(id, stream));
                }
            });
        }
        mock
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.ports[0])
    }

    fn serve(&self, id: i32, mut stream: TcpStream) -> Option<()> {
        loop {
            let mut length = [0; 4];
            stream.read_exact(&mut length).ok()?;
            let mut frame = vec![
                0;
                Some(u32::from_be_bytes(length) as usize)
                    .filter(|&length| length < 1 << 20)?
            ];
            stream.read_exact(&mut frame).ok()?;
            let [key, version] = [0, 2].map(|at| i16::from_be_bytes([frame[at], frame[at + 1]]));
            let (key, mut frame) = (ApiKey::try_from(key).unwrap(), Bytes::from(frame));
            let header =
                m::RequestHeader::decode(&mut frame, key.request_header_version(version)).unwrap();
            self.requests.lock().unwrap().push((id, key));
            let mut answer = Vec::new();
            m::ResponseHeader::default()
                .with_correlation_id(header.correlation_id)
                .encode(&mut answer, key.response_header_version(version))
                .unwrap();
            self.answer(id, key, version, &mut frame, &mut answer);
            let answer = [&(answer.len() as u32).to_be_bytes()[..], &answer].concat();
            let answer = self
                .world
                .twist
                .as_ref()
                .map_or(Some(answer.clone()), |twist| twist(id, key, answer))?;
            stream.write_all(&answer).ok()?;
        }
    }

    fn answer(&self, id: i32, key: ApiKey, version: i16, request: &mut Bytes, out: &mut Vec<u8>) {
        match key {
            ApiKey::ApiVersions => self.versions().encode(out, version),
            ApiKey::Metadata => {
                self.metadata(Decodable::decode(request, version).unwrap()).encode(out, version)
            }
            ApiKey::ListGroups => self.list_groups(id).encode(out, version),
            ApiKey::DescribeGroups => {
                describe(Decodable::decode(request, version).unwrap()).encode(out, version)
            }
            ApiKey::OffsetFetch => {
                commits(Decodable::decode(request, version).unwrap()).encode(out, version)
            }
            ApiKey::ListOffsets => {
                self.offsets(id, Decodable::decode(request, version).unwrap()).encode(out, version)
            }
            ApiKey::DescribeConfigs => self.configs().encode(out, version),
            ApiKey::DescribeLogDirs => log_dirs().encode(out, version),
            other => panic!("lagsim sent {other:?}"),
        }
        .unwrap();
    }

    fn versions(&self) -> m::ApiVersionsResponse {
        let api = |(key, old, new)| {
            m::api_versions_response::ApiVersion::default()
                .with_api_key(key as i16)
                .with_max_version(if self.world.is_old { old } else { new })
        };
        m::ApiVersionsResponse::default().with_api_keys(VERSIONS.map(api).into())
    }

    fn metadata(&self, request: m::MetadataRequest) -> m::MetadataResponse {
        use m::metadata_response::*;
        assert!(!request.allow_auto_topic_creation);
        let broker = |id: i32| {
            MetadataResponseBroker::default()
                .with_node_id(id.into())
                .with_host(text("127.0.0.1"))
                .with_port(self.ports[id as usize].into())
        };
        let partition = |id: i32| {
            MetadataResponsePartition::default()
                .with_partition_index(id)
                .with_leader_id(id.into())
                .with_replica_nodes(vec![0.into(), 1.into()])
        };
        let topics = request.topics.unwrap().into_iter().map(|topic| {
            MetadataResponseTopic::default()
                .with_name(topic.name)
                .with_partitions([0, 1].map(partition).into())
        });
        m::MetadataResponse::default()
            .with_brokers([0, 1].map(broker).into())
            .with_topics(topics.collect())
    }

    fn list_groups(&self, id: i32) -> m::ListGroupsResponse {
        let names =
            (0..self.world.idle_groups).map(|nth| format!("idle-{nth}")).chain(["g".to_owned()]);
        let group = |name: String| {
            m::list_groups_response::ListedGroup::default()
                .with_group_id(text(&name))
                .with_protocol_type(text("consumer"))
        };
        m::ListGroupsResponse::default().with_groups(names.filter(|_| id == 0).map(group).collect())
    }

    fn offsets(&self, id: i32, request: m::ListOffsetsRequest) -> m::ListOffsetsResponse {
        use m::list_offsets_response::*;
        let [asked] = &request.topics[0].partitions[..] else {
            panic!("a leader is asked for its own partition, and once")
        };
        assert_eq!((request.replica_id.0, asked.partition_index), (-1, id));
        let first = self.began_millis - 3_600_000;
        let (offset, millis) = match asked.timestamp {
            -1 if request.isolation_level == 1 && self.world.has_an_open_transaction && id == 0 => {
                (5_000, -1)
            }
            -1 => (10_000, -1),
            -2 => (0, -1),
            time => match ((time - first).max(0) + 359) / 360 {
                10_000.. => (-1, -1),
                offset => (offset, first + 360 * offset),
            },
        };
        let found = ListOffsetsPartitionResponse::default()
            .with_partition_index(id)
            .with_offset(offset)
            .with_timestamp(millis);
        m::ListOffsetsResponse::default().with_topics(vec![
            ListOffsetsTopicResponse::default().with_name(text("t")).with_partitions(vec![found]),
        ])
    }

    fn configs(&self) -> m::DescribeConfigsResponse {
        use m::describe_configs_response::*;
        let setting = |(name, value)| {
            DescribeConfigsResourceResult::default()
                .with_name(text(name))
                .with_value(Some(text(value)))
        };
        let result = with(|result: &mut DescribeConfigsResult| {
            result.resource_name = text("t");
            result.error_code = if self.world.refuses_configs { 29 } else { 0 };
            result.configs = [
                ("retention.ms", "7200000"),
                ("min.insync.replicas", "2"),
                ("unasked.password", "S3CRET"),
            ]
            .map(setting)
            .into();
        });
        m::DescribeConfigsResponse::default().with_results(vec![result])
    }
}

fn describe(request: m::DescribeGroupsRequest) -> m::DescribeGroupsResponse {
    use m::describe_groups_response::*;
    let member = |partition: i32| {
        let topic = m::consumer_protocol_assignment::TopicPartition::default()
            .with_topic(text("t"))
            .with_partitions(vec![partition]);
        let mut assignment = vec![0, 3];
        m::ConsumerProtocolAssignment::default()
            .with_assigned_partitions(vec![topic])
            .encode(&mut assignment, 3)
            .unwrap();
        DescribedGroupMember::default()
            .with_member_id(text(&format!("m{partition}")))
            .with_client_host(text(&format!("/192.0.2.{partition}")))
            .with_member_assignment(assignment.into())
    };
    let group = |id| {
        DescribedGroup::default()
            .with_group_id(id)
            .with_group_state(text("Stable"))
            .with_protocol_data(text("cooperative-sticky"))
            .with_members([0, 1].map(member).into())
    };
    m::DescribeGroupsResponse::default()
        .with_groups(request.groups.into_iter().map(group).collect())
}

fn commits(request: m::OffsetFetchRequest) -> m::OffsetFetchResponse {
    use m::offset_fetch_response::*;
    let of = |group: &str| {
        if group == "g" { [(0, 5_000), (1, 7_500)] } else { [(0, 10_000), (1, 10_000)] }
    };
    if request.groups.is_empty() {
        let partitions = of(&request.group_id).map(|(number, offset)| {
            OffsetFetchResponsePartition::default()
                .with_partition_index(number)
                .with_committed_offset(offset)
        });
        return m::OffsetFetchResponse::default().with_topics(vec![
            OffsetFetchResponseTopic::default()
                .with_name(text("t"))
                .with_partitions(partitions.into()),
        ]);
    }
    let group = |asked: m::offset_fetch_request::OffsetFetchRequestGroup| {
        let partitions = of(&asked.group_id).map(|(number, offset)| {
            OffsetFetchResponsePartitions::default()
                .with_partition_index(number)
                .with_committed_offset(offset)
        });
        OffsetFetchResponseGroup::default().with_group_id(asked.group_id).with_topics(vec![
            OffsetFetchResponseTopics::default()
                .with_name(text("t"))
                .with_partitions(partitions.into()),
        ])
    };
    m::OffsetFetchResponse::default().with_groups(request.groups.into_iter().map(group).collect())
}

/// Each broker has a replica of both partitions.
fn log_dirs() -> m::DescribeLogDirsResponse {
    use m::describe_log_dirs_response::*;
    let partitions = [0, 1].map(|number| {
        DescribeLogDirsPartition::default()
            .with_partition_index(number)
            .with_partition_size(2_000_000)
    });
    let topic =
        DescribeLogDirsTopic::default().with_name(text("t")).with_partitions(partitions.into());
    m::DescribeLogDirsResponse::default()
        .with_results(vec![DescribeLogDirsResult::default().with_topics(vec![topic])])
}
