//! Values as people type them into fields.

use std::ops::RangeInclusive;

use crate::error::{Error, Result, error};
use crate::units::{excerpt, grouped};

pub fn number(typed: &str, most: u32) -> Result<f64> {
    let number = typed.trim().parse().ok().filter(|number| (0.0..=f64::from(most)).contains(number));
    number.ok_or_else(|| error!("enter a number from 0 to {}, without commas", grouped(most)))
}

pub fn whole_number(typed: &str, range: RangeInclusive<u32>) -> Result<u32> {
    let (least, most) = range.into_inner();
    let whole = number(typed, most).ok().filter(|number| number.fract() == 0.0 && *number >= f64::from(least));
    let whole =
        whole.ok_or_else(|| error!("enter a whole number from {least} to {}, without commas", grouped(most)))?;
    Ok(whole as u32)
}

pub fn no_such(what: &str, name: &str) -> Error {
    error!("there is no {what} `{}`", excerpt(name, 80))
}
