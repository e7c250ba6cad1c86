//! Reads lag and offsets over a time range from Prometheus's query API,
//! and joins them into the text of one answer.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::tls;
use crate::error::Problem;
use crate::series::MOST_BYTES;
use crate::units::show;

/// Prometheus gives a series at most 11,000 points in one answer.
const PAGE: u64 = 10_000;
const MOST_POINTS: u64 = 20 * PAGE;
/// Prometheus gives a query two minutes.
const TIMEOUT: Duration = Duration::from_secs(130);

/// An exporter's label for a group, with the metrics that have that label, and the same for a topic. The
/// exporter is detected by its first group metric.
struct Exporter {
    group: (&'static str, &'static [&'static str]),
    topic: (&'static str, &'static [&'static str]),
}

/// kafka_exporter, kafka-lag-exporter, KMinion, Burrow, Redpanda, Confluent Cloud and MSK.
const EXPORTERS: [Exporter; 7] = [
    Exporter {
        group: (
            "consumergroup",
            &[
                "kafka_consumergroup_lag",
                "kafka_consumergroup_current_offset",
                "kafka_consumergroup_members",
            ],
        ),
        topic: (
            "topic",
            &["kafka_topic_partition_current_offset", "kafka_topic_partition_oldest_offset"],
        ),
    },
    Exporter {
        group: ("group", &["kafka_consumergroup_group_lag", "kafka_consumergroup_group_offset"]),
        topic: ("topic", &["kafka_partition_latest_offset", "kafka_partition_earliest_offset"]),
    },
    Exporter {
        group: (
            "group_id",
            &[
                "kminion_kafka_consumer_group_topic_partition_lag",
                "kminion_kafka_consumer_group_members",
            ],
        ),
        topic: ("topic_name", &["kminion_kafka_topic_partition_high_water_mark"]),
    },
    Exporter {
        group: (
            "consumer_group",
            &["burrow_kafka_consumer_partition_lag", "burrow_kafka_consumer_current_offset"],
        ),
        topic: ("topic", &["burrow_kafka_topic_partition_offset"]),
    },
    Exporter {
        group: (
            "redpanda_group",
            &[
                "redpanda_kafka_consumer_group_committed_offset",
                "redpanda_kafka_consumer_group_consumers",
            ],
        ),
        topic: ("redpanda_topic", &["redpanda_kafka_max_offset"]),
    },
    Exporter {
        group: ("consumer_group_id", &["confluent_kafka_server_consumer_lag_offsets"]),
        topic: ("topic", &[]),
    },
    Exporter {
        group: ("groupId", &["kafka_consumer_group_ConsumerLagMetrics_Value"]),
        topic: ("topic", &[]),
    },
];

/// A time range. `from` and `to` are in seconds since 1970, and `step` is the seconds between points.
pub struct Range {
    pub from: u64,
    pub to: u64,
    pub step: u64,
}

pub struct Prometheus {
    url: String,
    agent: ureq::Agent,
    headers: Vec<(String, String)>,
    warnings: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Answer<T> {
    data: Option<T>,
    error: Option<String>,
    #[serde(default)]
    warnings: Vec<String>,
    /// VictoriaMetrics's mark of an answer that lacks some of its nodes.
    #[serde(default, rename = "isPartial")]
    is_partial: bool,
}

#[derive(Default, Deserialize, Serialize)]
struct Matrix {
    result: Vec<Series>,
}

#[derive(Deserialize, Serialize)]
struct Series {
    metric: BTreeMap<String, String>,
    values: Vec<Box<RawValue>>,
}

impl Prometheus {
    /// Credentials come from the environment.
    /// The client follows no redirect and uses no proxy, so they reach no other host.
    pub fn at(url: &str) -> Result<Prometheus, Problem> {
        if url.contains('@') {
            return Err(Problem::new(
                "a password in the URL would show in the list of processes",
                "set PROMETHEUS_USER and PROMETHEUS_PASSWORD instead",
            ));
        }
        if !url.starts_with("http://") && !url.starts_with("https://") || url.contains(['?', '#']) {
            return Err(Problem::new(
                "this is not a base URL",
                "write it like http://prometheus:9090, with any path that comes before /api/v1",
            ));
        }
        let authorities: Vec<_> = tls::system_authorities()
            .iter()
            .map(|der| Certificate::from_der(der).to_owned())
            .collect();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(tls::provider())
            .root_certs(RootCerts::new_with_certs(&authorities));
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false);
        let agent = config
            .timeout_connect(Some(Duration::from_secs(10)))
            .timeout_global(Some(TIMEOUT))
            .build()
            .into();
        Ok(Prometheus {
            url: url.trim_end_matches('/').to_owned(),
            agent,
            headers: headers()?,
            warnings: BTreeSet::new(),
        })
    }

    /// The series of one `group`, or of all. `on_page` is called after each answer.
    pub fn read(
        mut self,
        range: &Range,
        group: Option<&str>,
        on_page: &mut dyn FnMut(),
    ) -> Result<String, Problem> {
        if (range.to - range.from) / range.step > MOST_POINTS {
            return Err(Problem::new(
                format!(
                    "this time range has over {} points for each series",
                    show::count(MOST_POINTS as f64)
                ),
                "choose a shorter time range, or a longer --interval",
            ));
        }
        let marks = EXPORTERS.map(|exporter| exporter.group.1[0]);
        let names =
            self.values_of("__name__", &format!("{{__name__=~\"{}\"}}", marks.join("|")), range)?;
        let Some(exporter) =
            EXPORTERS.iter().find(|exporter| names.iter().any(|name| name == exporter.group.1[0]))
        else {
            return Err(Problem::new(
                "Prometheus has no series of a known Kafka exporter in that time range",
                format!(
                    "check --from and --to, and that Prometheus has one of {}",
                    marks.join(", ")
                ),
            ));
        };
        // A JSON string is a PromQL string too.
        let matcher = |label: &str, sign: &str, value: &str| {
            format!("{label}{sign}{}", serde_json::Value::from(value))
        };
        let (label, metrics) = exporter.group;
        let mut all = self.series(
            metrics,
            &group.map_or(String::new(), |group| matcher(label, "=", group)),
            range,
            on_page,
        )?;
        if let (Some(group), true) = (group, all.is_empty()) {
            return Err(Problem::unknown(
                "group",
                group,
                &self.values_of(label, metrics[0], range)?,
            ));
        }
        let (label, metrics) = exporter.topic;
        let topics: BTreeSet<_> = all
            .iter()
            .filter_map(|series| series.metric.get(label))
            .map(|topic| regex_lite::escape(topic))
            .collect();
        all.extend(self.series(
            metrics,
            &matcher(label, "=~", &Vec::from_iter(topics).join("|")),
            range,
            on_page,
        )?);

        let warnings = serde_json::Value::from_iter(self.warnings);
        let data = serde_json::to_string(&Matrix { result: all }).expect("series are JSON");
        Ok(format!("{{\"data\":{data},\"warnings\":{warnings}}}\n"))
    }

    fn values_of(
        &mut self,
        label: &str,
        selector: &str,
        range: &Range,
    ) -> Result<Vec<String>, Problem> {
        let request = self.agent.get(format!("{}/api/v1/label/{label}/values", self.url));
        let request = request
            .query("match[]", selector)
            .query("start", range.from.to_string())
            .query("end", range.to.to_string());
        let answer = self.with_headers(request).call();
        self.data_of(answer)
    }

    fn series(
        &mut self,
        metrics: &[&str],
        matcher: &str,
        range: &Range,
        on_page: &mut dyn FnMut(),
    ) -> Result<Vec<Series>, Problem> {
        let mut joined: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut bytes = 0;
        for metric in metrics {
            for start in (range.from..=range.to).step_by((PAGE * range.step) as usize) {
                let end = range.to.min(start + (PAGE - 1) * range.step);
                let [start, end, step] =
                    [start, end, range.step].map(|seconds| seconds.to_string());
                // Without `nocache`, VictoriaMetrics moves the range.
                let form = [
                    ("query", format!("{metric}{{{matcher}}}")),
                    ("start", start),
                    ("end", end),
                    ("step", step),
                    ("nocache", "1".to_owned()),
                ];
                let answer = self
                    .with_headers(self.agent.post(format!("{}/api/v1/query_range", self.url)))
                    .send_form(form);
                for Series { metric, values } in self.data_of::<Matrix>(answer)?.result {
                    bytes += values.iter().map(|point| point.get().len() as u64 + 1).sum::<u64>();
                    joined.entry(metric).or_default().extend(values);
                }
                if bytes > MOST_BYTES / 3 {
                    return Err(too_much());
                }
                on_page();
            }
        }
        Ok(joined.into_iter().map(|(metric, values)| Series { metric, values }).collect())
    }

    fn with_headers<B>(&self, request: ureq::RequestBuilder<B>) -> ureq::RequestBuilder<B> {
        self.headers.iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    fn data_of<T: DeserializeOwned + Default>(
        &mut self,
        answer: Result<ureq::http::Response<ureq::Body>, ureq::Error>,
    ) -> Result<T, Problem> {
        let mut answer = answer.map_err(failure)?;
        let status = answer.status();
        let body =
            answer.body_mut().with_config().limit(MOST_BYTES).read_to_vec().map_err(failure)?;
        match (status.as_u16(), serde_json::from_slice::<Answer<T>>(&body)) {
            (401 | 403, _) => Err(Problem::new(
                format!("the server refused the login with HTTP {status}"),
                "set PROMETHEUS_TOKEN, PROMETHEUS_HEADER, or PROMETHEUS_USER and PROMETHEUS_PASSWORD",
            )),
            (_, Ok(Answer { error: Some(error), .. })) => Err(Problem::new(
                format!("Prometheus refused the query: {error}"),
                "choose a --group, a shorter time range or a longer --interval",
            )),
            (200, Ok(Answer { data, warnings, is_partial, .. })) => {
                self.warnings.extend(
                    warnings.into_iter().chain(is_partial.then(|| {
                        "the answer is partial, so some series may be missing".to_owned()
                    })),
                );
                Ok(data.unwrap_or_default())
            }
            _ => Err(Problem::new(
                format!(
                    "the server answered HTTP {status}, with something other than Prometheus's JSON"
                ),
                "give the URL that comes before /api/v1, such as https://mimir/prometheus; lagsim follows no redirect",
            )),
        }
    }
}

/// `PROMETHEUS_HEADER` has one `Name: value` on each line.
fn headers() -> Result<Vec<(String, String)>, Problem> {
    let variable = |name: &str| {
        std::env::var(format!("PROMETHEUS_{name}")).ok().filter(|value| !value.trim().is_empty())
    };
    let basic = variable("USER").map(|user| {
        format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("{user}:{}", variable("PASSWORD").unwrap_or_default()))
        )
    });
    let login = variable("TOKEN").map(|token| format!("Bearer {}", token.trim())).or(basic);
    let header = |line: &str| {
        let (name, value) = line.split_once(':').ok_or_else(|| {
            Problem::new(
                "a line of PROMETHEUS_HEADER is not a header",
                "write it like X-Scope-OrgID: shop",
            )
        })?;
        Ok((name.trim().to_owned(), value.trim().to_owned()))
    };
    let login = login.map(|value| Ok(("Authorization".to_owned(), value)));
    variable("HEADER").unwrap_or_default().trim().lines().map(header).chain(login).collect()
}

fn too_much() -> Problem {
    Problem::new(
        "Prometheus has more series in that time range than lagsim reads at once",
        "choose a --group, a shorter time range or a longer --interval",
    )
}

fn failure(error: ureq::Error) -> Problem {
    const TRUST: &str = "set SSL_CERT_FILE to a PEM file with the certificate of the server's CA";
    match error {
        ureq::Error::BodyExceedsLimit(_) => too_much(),
        ureq::Error::Timeout(_) => Problem::new(
            "the server did not answer in time",
            "check the URL, or choose a shorter time range",
        ),
        ureq::Error::Http(_) => Problem::new(
            "the URL or a header has a character that HTTP does not allow",
            "check the URL and the PROMETHEUS_ variables",
        ),
        ureq::Error::Rustls(error) => tls::problem(&error, "the server", TRUST),
        other => {
            let error = other.into_io();
            match error.get_ref().and_then(|inner| inner.downcast_ref()) {
                Some(error) => tls::problem(error, "the server", TRUST),
                None => Problem::new(
                    format!("cannot reach the server: {error}"),
                    "check the URL, and that this machine can reach that host with no proxy",
                ),
            }
        }
    }
}
