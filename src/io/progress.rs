/// Where long jobs report. Every method may be called from any thread.
pub trait Progress: Sync {
    /// A stage of `steps` steps begins, and the previous one ends.
    fn start(&self, _stage: &str, _steps: usize) {}
    fn advance(&self, _steps: usize) {}
    /// Something that the user should know, such as rows that were skipped.
    fn note(&self, _message: &str) {}
}

/// Reports nothing.
pub struct Silent;

impl Progress for Silent {}
