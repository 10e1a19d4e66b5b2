/// Told how far a long job has come. `()` ignores it.
pub trait Progress: Sync {
    fn expect(&self, _more_steps: u64) {}
    fn advance(&self, _steps: u64) {}
}

impl Progress for () {}
