//! The product's own tool makes one manager a cluster by itself, and frees the other nodes to join it.

use rackwright_core::engine::{Recovery, Setup, Start, Way};
use rackwright_core::stored::{MemberState, NoteChange, Part};
use rackwright_core::view::Cluster;

use crate::{Product, Search, founding};

pub const BOOTSTRAP: &str = "unsafe-bootstrap";
pub const DETACH: &str = "detach-cluster";
pub const STANDING: &str = "(term, version) pair is";
/// What the tool says of a node that has never been in a cluster.
const NO_FOLDER: &str = "no node folder";
const NO_STATE: &str = "never been bootstrapped";

pub fn setup<P: Product>(start: &Start) -> Option<Setup> {
    let has_state = start.seat.voter && start.seat.state.is_joined() && start.seat.state != MemberState::Replacing;
    let (command, answer, expected): (_, _, &[&str]) = match start.part()? {
        // It tells how new the node's state is before it asks.
        Part::Wait if has_state => (BOOTSTRAP, "n", &[STANDING, NO_FOLDER, NO_STATE]),
        Part::Lead => (BOOTSTRAP, "y", &["successfully bootstrapped"]),
        Part::Follow => (DETACH, "y", &["successfully detached", NO_FOLDER, NO_STATE]),
        Part::Wait | Part::Vote => return None,
    };
    let program = crate::launch::tool_path::<P>("node");
    Some(Setup::Ask { program, arguments: vec![command.to_owned()], answer, expected })
}

impl<P: Product> Recovery<Self> for Search<P> {
    fn way(&self) -> Option<Way> {
        Some(Way::NewLeader)
    }

    fn loss(&self, _cluster: &Cluster<Self>) -> String {
        "the shards that had no other copy, and the last changes to indices and settings if the intact managers were \
         behind"
            .to_owned()
    }

    fn standing(&self, printed: &str) -> Vec<u64> {
        let pair = printed.split_once(STANDING).and_then(|(_, rest)| rest.lines().next()).unwrap_or_default();
        pair.split(|letter: char| !letter.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect()
    }

    fn outdated_notes(&self) -> Vec<NoteChange> {
        vec![founding::UUID.unset()]
    }

    /// Lucene's. The translog is appended to.
    fn immutable_folders(&self) -> &'static [&'static str] {
        &["index", "_state"]
    }
}
