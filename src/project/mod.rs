//! A Pulumi project: `Pulumi.yaml`, and the SDKs that its program uses.

pub mod facts;
pub mod read;
