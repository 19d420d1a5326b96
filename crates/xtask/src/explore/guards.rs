//! The safety guards that `cargo xtask explore --guards` removes, one at a time.

pub struct Guard {
    pub name: &'static str,
    pub file: &'static str,
    /// Text that the file has once.
    pub code: &'static str,
    /// What takes its place. `CODE` stands for it, and `OFF` for whether this guard is removed.
    pub switched: &'static str,
    pub engine: &'static str,
    /// The searches that must find the violation. They are among those that find none with the guard in place.
    pub search: &'static str,
    pub violation: &'static str,
}

pub const GUARDS: &[Guard] = &[
    Guard {
        name: "the slot",
        file: "crates/core/src/plan/restart.rs",
        code: "Ok(cluster.advance(|record| record.slot = Some(slot)))",
        switched: "if OFF {
            let rack = cluster.rack_of(member);
            if rack.template.source != rack.target.source {
                return Ok(cluster.write(|record| record.rack_mut(rack.id).template = rack.target.source.clone()));
            }
            objects::rack_applied(cluster, rack)?;
            let pod = member.live_pod().unwrap();
            return Ok(match E::RESTARTS.prepare(cluster, member) {
                crate::view::Progress::Do(command) => super::command::send(command, None, None),
                _ => Step::delete(Kind::Pod, member.name, &pod.meta),
            });
        } CODE",
        engine: "cassandra",
        search: "3 members, Retain, Edit Reconfigure; every order",
        violation: "is down to its peers",
    },
    Guard {
        name: "the UID precondition",
        file: "crates/simulator/src/world/api.rs",
        code: "has_uid(self.meta(*kind, name).filter(unchanged), uid)",
        switched: "(OFF && *kind == Kind::Pod) || CODE",
        engine: "zookeeper",
        search: "3 members, Retain, Edit Reconfigure; every order",
        violation: "down",
    },
    Guard {
        name: "the resource version precondition",
        file: "crates/simulator/src/world/api.rs",
        code: "present.map(|meta| &meta.resource_version) == over.as_ref().map(|meta| &meta.resource_version)",
        switched: "OFF || CODE",
        engine: "zookeeper",
        search: "3 members, Delete, Edit Resize 5; one order",
        violation: "gave no permit",
    },
    Guard {
        name: "planning from live reads",
        file: "crates/core/src/pass/run.rs",
        code: "look(platform, memory, Source::Live)",
        switched: "look(platform, memory, if OFF { Source::Cache } else { Source::Live })",
        engine: "zookeeper",
        search: "3 members, Retain, Edit Reconfigure; every order",
        violation: "conflict",
    },
    Guard {
        name: "the disruption budget",
        file: "crates/core/src/render/budget.rs",
        code: "guarded.is_empty()",
        switched: "OFF || CODE",
        engine: "zookeeper",
        search: "3 members, Retain, Edit Reconfigure; every order",
        violation: "evict",
    },
    Guard {
        name: "the others' health",
        file: "crates/core/src/plan/checks.rs",
        code: "!excused(other)",
        switched: "!OFF && CODE",
        engine: "cassandra",
        search: "3 members, Retain, Edit Reconfigure; every order",
        violation: "too few live copies",
    },
    Guard {
        name: "the database's word on health",
        file: "crates/core/src/view/member.rs",
        code: "self.is_up() && self.is_ready()",
        switched: "(OFF || self.is_up()) && self.is_ready()",
        engine: "zookeeper",
        search: "3 members, Retain, Edit Reconfigure; every order",
        violation: "status says Ready",
    },
    Guard {
        name: "the database's word on a join",
        file: "crates/core/src/plan/grow.rs",
        code: "member.pod_trouble().map_or(Ok(()), Err)?;",
        switched: "CODE
        if OFF {
            return Ok(cluster.advance(|record| {
                record.member_mut(name).undergo(LifeEvent::Confirm);
                record.slot = None;
            }));
        }",
        engine: "cassandra",
        search: "0 members, Retain, Edit Resize 3; every order",
        violation: "a second cluster",
    },
    Guard {
        name: "the volume in a permit",
        file: "crates/core/src/engine/permit.rs",
        code: "seat.volume == stamp.volume",
        switched: "OFF || CODE",
        engine: "zookeeper",
        search: "3 members, Retain, Edit Replace; every order",
        violation: "of a member is deleted",
    },
    Guard {
        name: "leaving before the pod goes",
        file: "crates/core/src/plan/shrink.rs",
        code: "E::leave(cluster, member)",
        switched: "if OFF { crate::view::Progress::Done } else { CODE }",
        engine: "cassandra",
        search: "4 members, Delete, Edit Resize 3; every order",
        violation: "shrinks over",
    },
    Guard {
        name: "the retention policy",
        file: "crates/core/src/plan/tidy.rs",
        code: "ClaimUse::Used => accepted",
        switched: "ClaimUse::Used => OFF || accepted",
        engine: "zookeeper",
        search: "5 members, Retain, Edit Resize 3; every order",
        violation: "against Retain",
    },
    Guard {
        name: "telling no leader from no member",
        file: "engines/zookeeper/src/reconfigure.rs",
        code: "return no_leader()",
        switched: "return if OFF { Progress::Done } else { no_leader() }",
        engine: "zookeeper",
        search: "4 members, Delete, Edit Resize 3; every order",
        violation: "shrinks over",
    },
    Guard {
        name: "telling a silent ring from an empty one",
        file: "engines/cassandra/src/membership.rs",
        code: "if let Some(silent)",
        switched: "if !OFF && let Some(silent)",
        engine: "cassandra",
        search: "4 members, Delete, Edit Resize 3; every order",
        violation: "shrinks over",
    },
    Guard {
        name: "the address to replace",
        file: "engines/cassandra/src/launch.rs",
        code: "(_, Some(address)) =>",
        switched: "_ if OFF => {} CODE",
        engine: "cassandra",
        search: "3 members, Retain, Edit Replace; every order",
        violation: "never gets to its spec",
    },
    Guard {
        name: "the drain",
        file: "engines/search/src/drain.rs",
        code: "Some((Complete, _)) =>",
        switched: "_ if OFF => return None, CODE",
        engine: "search",
        search: "4 members, Delete, Edit Resize 3; every order",
        violation: "shrinks over",
    },
    Guard {
        name: "the size of a round",
        file: "crates/core/src/plan/round.rs",
        code: "E::RESTARTS.may_go_together(cluster, round)",
        switched: "if OFF { Checks::new() } else { CODE }",
        engine: "zookeeper",
        search: "4 members, Retain, by rack, Edit Reconfigure; one order",
        violation: "quorum",
    },
    Guard {
        name: "the check of the shards' copies",
        file: "engines/search/src/restart.rs",
        code: ".and(copies_are_safe(cluster, state, members))",
        switched: ".and(if OFF { Checks::new() } else { copies_are_safe(cluster, state, members) })",
        engine: "search",
        search: "3 members, Retain, Edit Reconfigure; every order",
        violation: "too few live copies",
    },
    Guard {
        name: "the closed budget before a removal",
        file: "crates/core/src/plan/shrink.rs",
        code: "objects::budget_closed(cluster)?;",
        switched: "if !OFF { CODE }",
        engine: "zookeeper",
        search: "4 members, Delete, Edit Resize 3; every order",
        violation: "while the budget allows an eviction",
    },
    Guard {
        name: "the checks before a dropped member joins again",
        file: "crates/core/src/plan/refill.rs",
        code: "let mut offers: Vec<Next<E>> = Vec::new();",
        switched: "CODE
        let is_refilling = cluster.members.iter().any(|member| member.state == MemberState::Replacing);
        let dropped = cluster.members.iter().find(|member| OFF && is_refilling && member.is_dropped());
        offers.extend(dropped.map(|it| Ok(cluster.write(|record| record.member_mut(it.name).undergo(LifeEvent::Readmit)))));",
        engine: "etcd",
        search: "7 members, Retain, by rack",
        violation: "on mixed versions",
    },
    Guard {
        name: "replacing a broken member before older operations",
        file: "crates/core/src/view/queue.rs",
        code: "member.is_broken()",
        switched: "!OFF && CODE",
        engine: "cassandra",
        search: "3 members, Retain, Edit Cure; every order",
        violation: "never gets to its spec",
    },
    Guard {
        name: "the id that binds a result to its job",
        file: "crates/core/src/plan/jobs/job.rs",
        code: "cluster.snapshot.call(&Request::Job(*id))",
        switched: "if OFF { cluster.snapshot.calls.iter().rfind(|call| call.key == entry.description) } else { CODE }",
        engine: "cassandra",
        search: "3 members, Retain, Edit OtherTask; one order",
        violation: "with no job of its own",
    },
    Guard {
        name: "stopping a job that hangs",
        file: "crates/core/src/plan/jobs/follow.rs",
        code: "_ if job.is_hung(cluster)",
        switched: "CODE && !OFF",
        engine: "cassandra",
        search: "3 members, Retain, Edit Task; every order",
        violation: "never gets to its spec",
    },
    Guard {
        name: "a leaver's own time down",
        file: "engines/cassandra/src/membership.rs",
        code: "member.is_down_for_long",
        switched: "(if OFF { cluster.is_stalled() } else { CODE })",
        engine: "cassandra",
        search: "4 members, Delete, Edit Resize 3; one order",
        violation: "has not been down for the deadline",
    },
    Guard {
        name: "repairing a member's rows out before its replacement",
        file: "engines/cassandra/src/repair/ledger.rs",
        code: "self.definition.as_ref().is_none_or(|it| it.tables > 0)",
        switched: "!OFF && CODE",
        engine: "cassandra",
        search: "3 members, Retain, Edit Replace; every order",
        violation: "acknowledged writes are lost",
    },
    Guard {
        name: "counting only real copies before a dead member's removal",
        file: "engines/cassandra/src/membership.rs",
        code: "copies::obstacle(cluster, member, &way_out)",
        switched: "CODE.filter(|_| !OFF)",
        engine: "cassandra",
        search: "4 members, Delete, with Client 0, Edit Resize 3; one order",
        violation: "acknowledged writes are lost",
    },
    Guard {
        name: "counting only real copies before a refill",
        file: "engines/cassandra/src/membership.rs",
        code: "lost_rows.filter(|_| member.is_joined())",
        switched: "CODE.filter(|_| !OFF)",
        engine: "cassandra",
        search: "3 members, Retain, Fault Client 0; one order",
        violation: "acknowledged writes are lost",
    },
];
