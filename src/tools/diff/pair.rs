//! The same thing before and after a change.

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub struct Pair<T> {
    pub old: T,
    pub new: T,
}

impl<T> Pair<T> {
    pub fn map<'a, U>(&'a self, each: impl Fn(&'a T) -> U) -> Pair<U> {
        Pair { old: each(&self.old), new: each(&self.new) }
    }
}
