//! What users write and read: the shared spec and status, and the CRD made from them.

mod conform;
mod controls;
mod crd;
mod embedded;
#[doc(hidden)]
mod operation;
mod parse;
mod quantity;
mod spec;
#[doc(hidden)]
mod status;
mod tls;

pub(crate) use controls::Controls;
pub use crd::Rule;
#[doc(hidden)]
pub use crd::{API_GROUP, API_VERSION, crd, operation_crd};
pub use embedded::PodTemplate;
#[doc(hidden)]
pub use embedded::read_metadata;
#[doc(hidden)]
pub use operation::*;
pub use parse::Spec;
pub use quantity::Quantity;
pub use spec::*;
#[doc(hidden)]
pub use status::*;
#[doc(inline)]
pub use status::{ActionState, ShutdownStatus};
pub use tls::*;
