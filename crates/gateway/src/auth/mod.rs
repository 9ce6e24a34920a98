//! Who gets in.

mod bearer;

pub use self::bearer::Owner;
