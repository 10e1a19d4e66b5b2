//! A bound on how many values a JSON text holds, since each takes many times its bytes in memory.

use crate::error::{Result, error};
use crate::units::grouped;

/// Refuses a text with more than `limit` values, without parsing it.
pub fn check_values(text: &str, limit: usize) -> Result<()> {
    // Every value but the first follows a comma or an opening bracket, and takes a byte of its own.
    let is_within = text.len() / 2 <= limit || openings(text) <= limit;
    if is_within {
        return Ok(());
    }
    Err(error!("the JSON holds more than the limit of {} values", grouped(limit as u64))
        .remedy("check that this is the right file, and look for a huge list such as an enum"))
}

/// The commas and opening brackets outside strings.
pub fn openings(text: &str) -> usize {
    let mut count = 0;
    let mut is_in_string = false;
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            // No string spans lines, so a stray quote in a line of noise hides no more than that line.
            b'\n' => is_in_string = false,
            b'\\' => drop(bytes.next()),
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_count_and_the_commas_in_their_text_do_not() {
        assert!(check_values("[0, 0, 0]", 3).is_ok());
        assert!(check_values("[0, 0, 0, 0]", 3).unwrap_err().to_string().contains("limit of 3 values"));
        assert!(check_values(r#"["a, \", b, c, [d]"]"#, 3).is_ok());
    }
}
