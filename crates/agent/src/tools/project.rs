//! The start of a turn in a session that has a project folder.

use super::{Failure, Tools};

impl Tools {
    /// Puts the one question about `folder` if that is due, and returns what the model is told of it.
    pub async fn enter_project(&self, folder: &str) -> String {
        let run = self.begin("open", "the project");
        let entering = async { Ok(run.enter_project(folder.into()).await?) };
        match self.unless_stopped(entering).await {
            Ok(()) => format!(
                "\n\nThe owner is in an editor, working on the project in {folder:?}. Files that they mention are \
                 there, and so is what you make for them. Relative paths still start at your workspace, so give \
                 tools absolute paths, give exec that folder as workdir, and in a program process.chdir to it."
            ),
            Err(Failure { message, .. }) => format!(
                "\n\nThe owner is in an editor, but its project folder {folder:?} cannot be reached from your \
                 machine ({message}). Work with what their messages contain."
            ),
        }
    }
}
