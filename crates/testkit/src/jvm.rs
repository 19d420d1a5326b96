//! Holds a server's JVM options against those of its official image.
//!
//! The list has a line for each: `= OPTION` is in both, `- OPTION  REASON` is only the image's, and
//! `+ BEGINNING  REASON` is only ours.

use rackwright_core::engine::Launch;
use rackwright_core::engine::model::Model;
use rackwright_core::stored::Stamp;
use rackwright_simulator::simulation::Simulation;
use serde_json::Value;

/// How the first member of a new cluster with this spec is started again.
pub fn launch_of<M: Model>(spec: Value) -> Launch {
    let mut simulation = Simulation::<M>::new("test", "default", false);
    simulation.world().set_spec(spec);
    simulation.settle().expect("a healthy cluster keeps its promises");
    let world = simulation.world();
    let (seat, bundle) = (&world.roster.seats[0], world.objects.bundle(&world.names).expect("it has been founded"));
    let stamp = Stamp { used: true, ..Stamp::default() };
    world.launch_of(&world.roster, bundle, seat, &stamp).expect("it has started before").1
}

/// Every difference that the list does not explain, and every line of it that is not true.
pub fn unexplained<'a>(ours: impl IntoIterator<Item = &'a str>, list: &str) -> Vec<String> {
    let (mut left, mut found) = (Vec::from_iter(ours), Vec::new());
    for line in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (entry, reason) = line.split_once("  ").unwrap_or((line, ""));
        let (sign, option) = entry.split_once(' ').unwrap_or_default();
        let is_meant = |own: &mut &str| if sign == "+" { own.starts_with(option) } else { *own == option };
        let is_passed = left.extract_if(.., is_meant).count() > 0;
        if is_passed == (sign == "-") || (sign != "=" && reason.trim().is_empty()) {
            found.push(line.to_owned());
        }
    }
    found.into_iter().chain(left.into_iter().map(str::to_owned)).collect()
}
