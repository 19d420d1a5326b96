//! Three racks of three real members, rolled member by member and then rack by rack.

use std::time::Duration;

use anyhow::{Result, ensure};
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::database::Database;
use rackwright_e2e::run;
use rackwright_e2e::search::documents::INDEX;
use rackwright_e2e::search::{OpenSearch, Search};
use rackwright_e2e::writer::{Application, Writer};
use serde_json::json;
use tokio::time::sleep;

use crate::figures::row;
use crate::timeline::{Timeline, marked};

const BETWEEN_CALLS: Duration = Duration::from_millis(250);

pub async fn cassandra() -> Result<()> {
    run::test("bench", async |namespace| {
        let members = nine::<Ring>();
        let ring =
            Ring::create(namespace, json!({"replicas": 9}), &Vec::from_iter(members.iter().map(|it| &**it))).await?;
        ring.write().await?;
        let mut session = ring.application().await?;
        let fails = async || {
            let outcome = async {
                let key = session.write().await?;
                session.finds(key).await
            };
            Some(!outcome.await.inspect_err(|error| println!("a request failed: {error:#}")).unwrap_or(false))
        };
        compare(&ring, "Cassandra", "failed `QUORUM` requests", fails).await
    })
    .await
}

pub async fn opensearch() -> Result<()> {
    run::test("bench", async |namespace| {
        let members = nine::<Search>();
        let members = Vec::from_iter(members.iter().map(|it| &**it));
        let search = Search::<OpenSearch>::create(namespace, json!({"replicas": 9}), &members).await?;
        search.fill(INDEX, json!({"number_of_shards": 9, "number_of_replicas": 1})).await?;
        let (service, health) = (search.application().await?, format!("_cluster/health/{INDEX}"));
        let is_red = async || {
            let health = service.get(&health).await.inspect_err(|error| println!("a look failed: {error:#}")).ok()?;
            Some(health["status"].as_str()? == "red")
        };
        compare(&search, "OpenSearch", "looks at a red index", is_red).await
    })
    .await
}

/// In the order in which they join.
fn nine<D: Database>() -> Vec<String> {
    (0..3).flat_map(|ordinal| D::THREE.iter().map(move |first| first.replace("-0", &format!("-{ordinal}")))).collect()
}

/// `is_harmed` gives `None` if it cannot tell.
async fn compare<D: Database>(
    database: &D,
    name: &str,
    harm: &str,
    mut is_harmed: impl AsyncFnMut() -> Option<bool>,
) -> Result<()> {
    let (cluster, members) = (database.cluster(), nine::<D>());
    let members = Vec::from_iter(members.iter().map(|it| &**it));
    let roll = async |strategy: &str| {
        let edit = cluster.edit(json!({"rollout": {"strategy": strategy}, "podTemplate": marked(strategy)}));
        let timeline = Timeline::of(cluster, edit).await?;
        println!("{strategy}: {} rounds in {:.0?}", timeline.rounds(), timeline.length);
        database.settles(&members).await.map(|()| timeline)
    };
    let mut answers = Vec::new();
    let keep_calling = async {
        loop {
            answers.push(is_harmed().await);
            sleep(BETWEEN_CALLS).await;
        }
    };
    let writer = Writer::start(database).await?;
    let (member, rack) = tokio::select! {
        both = async { anyhow::Ok((roll("Member").await?, roll("Rack").await?)) } => both?,
        never = keep_calling => never,
    };
    database.read_back(&writer.finish().await?).await?;
    let [harmed, well, unknown] =
        [Some(true), Some(false), None].map(|answer| answers.iter().filter(|it| **it == answer).count());
    ensure!(unknown * 20 < well + harmed, "{unknown} of {} calls had no answer, too many to judge", answers.len());
    let (rounds, calls) = ((rack.rounds(), member.rounds()), well + harmed);
    let (by_rack, by_member) = (rack.length.as_secs(), member.length.as_secs());
    row(
        &format!("Rolling restart of {name}, 3 racks of 3, `Rack` against `Member`"),
        &format!("3 rounds against 9, and no {harm}"),
        &format!("{} against {}, and {harmed} of {calls}; {by_rack} s against {by_member} s", rounds.0, rounds.1),
        rounds == (3, 9) && harmed == 0,
    );
    Ok(())
}
