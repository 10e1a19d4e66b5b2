//! What a server's `WWW-Authenticate` header asks for.

use indexmap::IndexSet;

#[derive(Debug, Default, PartialEq)]
pub struct Challenge {
    /// Where the server describes itself as a protected resource.
    pub resource_metadata: Option<String>,
    pub scopes: IndexSet<String>,
}

impl Challenge {
    pub fn parse(header: &str) -> Self {
        let mut challenge = Self::default();
        let mut rest = header;
        while let Some((before, after)) = rest.split_once('=') {
            // Servers often leave a URL unquoted, which the grammar does not allow.
            let (value, following) = match after.trim_start().strip_prefix('"') {
                Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
                None => after.split_once([',', ' ']).unwrap_or((after, "")),
            };
            let name = before.trim_end().rsplit([',', ' ']).next().unwrap_or_default();
            match &*name.to_lowercase() {
                "resource_metadata" => challenge.resource_metadata = Some(value.to_owned()),
                "scope" => challenge.scopes.extend(value.split_whitespace().map(str::to_owned)),
                _ => {}
            }
            rest = following;
        }
        challenge
    }

    /// A server that asks for more scope need not repeat what it asked for before.
    pub fn following(mut self, earlier: Option<&Self>) -> Self {
        if let Some(earlier) = earlier {
            self.resource_metadata = self.resource_metadata.or(earlier.resource_metadata.clone());
            self.scopes.extend(earlier.scopes.iter().cloned());
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_read_quoted_or_bare_and_never_from_inside_another() {
        let expected = Challenge {
            resource_metadata: Some("https://h/meta?a=1".into()),
            scopes: ["read".to_owned(), "write".to_owned()].into(),
        };
        for header in [
            r#"Bearer error_description="no scope=all, sorry", resource_metadata="https://h/meta?a=1", scope="read write""#,
            r#"Basic realm=x, Bearer Scope = "read write",resource_metadata=https://h/meta?a=1"#,
        ] {
            assert_eq!(Challenge::parse(header), expected);
        }
    }
}
