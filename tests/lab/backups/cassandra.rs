use anyhow::Result;
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::cassandra::client::{self, Login};
use rackwright_e2e::cassandra::manifest::{A0, A1, B0, C0, THREE, old_version, racks};
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::{disk, process};
use rackwright_e2e::store::Bucket;
use rackwright_e2e::{command, plugin, run};
use scylla::client::session::Session;
use scylla::statement::{Consistency, Statement};
use serde_json::{Value, json};
use tokio::process::Command;

use super::{Remains, await_wait, back_up, back_up_on_schedule, create, noise, text};

const PASSWORD: &str = "made-by-hand-with-cql";
/// The first row's SSTable keeps the columns that are dropped.
const SCHEMA: [&str; 15] = [
    "CREATE TYPE shop.place (town text)",
    r#"CREATE TABLE shop."Or_ders" (id int PRIMARY KEY, day int, place frozen<place>, gone text, again text) WITH comment = 'a;b''c'"#,
    r#"INSERT INTO shop."Or_ders" (id, day, place, gone, again) VALUES (1, 7, {town: 'Oslo'}, 'x', 'old')"#,
    "flush",
    r#"ALTER TABLE shop."Or_ders" DROP (gone, again)"#,
    r#"ALTER TABLE shop."Or_ders" ADD again text"#,
    r#"CREATE INDEX by_day ON shop."Or_ders" (day)"#,
    "CREATE TABLE shop.counts (id int PRIMARY KEY, count counter)",
    "UPDATE shop.counts SET count = count + 5 WHERE id = 1",
    "CREATE TABLE shop.people (id int PRIMARY KEY, name text)",
    "CREATE MATERIALIZED VIEW shop.by_name AS SELECT * FROM shop.people WHERE name IS NOT NULL AND id IS NOT NULL PRIMARY KEY (name, id)",
    "INSERT INTO shop.people (id, name) VALUES (1, 'Ann')",
    "CREATE ROLE readers",
    "GRANT SELECT ON KEYSPACE shop TO readers",
    "CREATE ROLE clerk WITH LOGIN = true AND PASSWORD = 'made-by-hand-with-cql'",
];
const READS: [(&str, &str); 4] = [
    (
        r#"SELECT JSON * FROM shop."Or_ders" WHERE day = 7"#,
        r#"{"id": 1, "again": null, "day": 7, "place": {"town": "Oslo"}}"#,
    ),
    ("SELECT JSON count FROM shop.counts", r#"{"count": 5}"#),
    ("SELECT JSON id FROM shop.by_name WHERE name = 'Ann'", r#"{"id": 1}"#),
    ("SELECT JSON count(*) FROM shop.people", r#"{"count": 1}"#),
];

fn spec(mut fields: Value) -> Value {
    fields["users"] = json!([{"name": "app", "access": [{"resource": "shop", "level": "Read"}]}]);
    fields["config"] = json!({"num_tokens": 4, "materialized_views_enabled": true});
    fields
}

#[tokio::test]
async fn three_members_of_4_1_come_back_as_three_one_and_four_of_5_0() -> Result<()> {
    let (bucket, mut remains) = (Bucket::create().await?, Remains::default());
    run::test("backed-up", async |namespace| {
        let ring: Ring = create(namespace, &bucket, spec(json!({"version": old_version()?})), THREE).await?;
        let session = ring.session().await?;
        client::create_table(&session, &[("dc1", 3)]).await?;
        for statement in SCHEMA.into_iter().chain(["GRANT readers TO clerk"]) {
            match statement {
                "flush" => plugin::run(namespace, "run orders snapshot -p name=mine").await?.assert(0, &[]),
                _ => execute(&session, statement).await?,
            }
        }
        remains = back_up_on_schedule(&ring).await?;
        ring.cluster.edit(json!({"backup": {"schedule": null}})).await?;
        back_up(&ring.cluster).await?;
        assert_eq!(snapshots(&ring.cluster, A0).await?, "mine\n");
        Ok(())
    })
    .await?;
    let elsewhere = json!({"replicas": null, "datacenters": [{"name": "dc1", "replicas": 1, "racks": racks(1)}]});
    for (fields, members) in [(json!({}), THREE), (elsewhere, &[A0]), (json!({"replicas": 4}), &[A0, A1, B0, C0])] {
        run::test("restored", async |namespace| {
            let ring: Ring = remains.restore(namespace, &bucket, spec(fields), members).await?;
            let copies = [("dc1", members.len().min(3))];
            ring.await_system_replication(&copies).await?;
            let app = ring.cluster.secret("user-app").await?;
            for (username, password) in [("clerk", PASSWORD), (&app["username"], &app["password"])] {
                let login = Login { username: username.into(), password: password.into() };
                let session = ring.session_as("copy-cass-dc1-a-0", &login).await?;
                assert_eq!(client::replication(&session, "shop").await?["dc1"], copies[0].1.to_string());
                for (query, row) in READS {
                    let mut statement = Statement::new(query);
                    statement.set_consistency(Consistency::All);
                    let rows = session.query_unpaged(statement, ()).await?.into_rows_result()?;
                    assert_eq!(rows.single_row::<(String,)>()?.0, row, "{query}");
                }
            }
            Ok(())
        })
        .await?;
    }
    Ok(())
}

#[tokio::test]
async fn only_new_files_are_sent_and_a_name_that_is_used_again_spoils_nothing() -> Result<()> {
    let (bucket, one) = (Bucket::create().await?, || json!({"replicas": 1, "racks": racks(1)}));
    let mut backups = Vec::new();
    run::test("backed-up", async |namespace| {
        let ring: Ring = create(namespace, &bucket, one(), &[A0]).await?;
        for _ in 0..2 {
            let writes = ring.fill(&[("dc1", 1)]).await?;
            add_ballast(&ring).await?;
            execute(&ring.session().await?, "CREATE INDEX IF NOT EXISTS ON shop.ballast (size) USING 'sai'").await?;
            let status = back_up(&ring.cluster).await?;
            assert!(
                status["bytesSent"].as_u64() > Some(3_000_000) && status["bytesSent"].as_u64() < Some(4_000_000),
                "{status}"
            );
            backups.push(Remains { cluster: "orders".into(), id: text(&status["id"])?, writes });
            let status = back_up(&ring.cluster).await?;
            assert!(
                status["bytesSent"].as_u64() < Some(30_000) && status["bytesReused"].as_u64() > Some(3_000_000),
                "{status}"
            );
            // After this the server numbers its SSTables from 1 again.
            execute(&ring.session().await?, "TRUNCATE shop.writes").await?;
            plugin::run(namespace, "restart orders").await?.assert(0, &[]);
            ring.recovers(&[A0]).await?;
        }
        Ok(())
    })
    .await?;
    for remains in backups {
        run::test("restored", async |namespace| {
            let mut too_old = remains.manifest::<Ring>(namespace, &bucket, one()).await?;
            too_old["spec"]["version"] = json!(old_version()?);
            let cluster = Cluster::apply(namespace, &too_old).await?;
            await_wait(&cluster, "restore-fits", "spec.version").await?;
            assert!(process::named(&cluster, "copy-cass-dc1-a-0", "java").await?.is_empty(), "a server has started");
            let ring: Ring = remains.restore(namespace, &bucket, one(), &[A0]).await?;
            let found = ring.session().await?.query_unpaged("SELECT id FROM shop.ballast WHERE size = 1", ()).await?;
            assert!(found.into_rows_result()?.rows_num() >= 30);
            Ok(())
        })
        .await?;
    }
    Ok(())
}

async fn execute(session: &Session, cql: &str) -> Result<()> {
    let mut statement = Statement::new(cql);
    statement.set_consistency(Consistency::All);
    Ok(session.query_unpaged(statement, ()).await.map(drop)?)
}

/// Their names.
async fn snapshots(cluster: &Cluster, member: &str) -> Result<String> {
    let (mut shell, script) = (Command::new("sh"), "basename -a current/data/*/*/snapshots/* | sort -u");
    command::run(shell.args(["-c", script]).current_dir(disk::directory(cluster, member).await?), "").await
}

pub async fn add_ballast(ring: &Ring) -> Result<()> {
    let session = ring.session().await?;
    execute(&session, "CREATE TABLE IF NOT EXISTS shop.ballast (id uuid PRIMARY KEY, size int, bytes blob)").await?;
    for _ in 0..30 {
        session
            .query_unpaged("INSERT INTO shop.ballast (id, size, bytes) VALUES (uuid(), 1, ?)", (noise(110_000),))
            .await?;
    }
    Ok(())
}
