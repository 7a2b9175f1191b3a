//! The two shapes on the wire, for either end: a step of a SASL login, and a frame of data.

use std::io::{Read, Take, Write};

use skep_error::{Error, Result};

const MAX_FRAME_BYTES: usize = 1 << 30;
/// Active Directory's largest tickets have 64 KiB.
const MAX_LOGIN_BYTES: usize = 1 << 20;

/// The first byte of each step of a login.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Start = 1,
    Ok = 2,
    /// The step was understood and rejected.
    Bad = 3,
    /// The step was not understood.
    Error = 4,
    Complete = 5,
}

pub fn read_step(input: &mut impl Read) -> Result<(Status, Vec<u8>)> {
    read_step_within(input, MAX_LOGIN_BYTES)
}

pub(super) fn read_step_within(input: &mut impl Read, limit: usize) -> Result<(Status, Vec<u8>)> {
    let mut code = [0];
    input.read_exact(&mut code)?;
    let statuses = [Status::Start, Status::Ok, Status::Bad, Status::Error, Status::Complete];
    let status = statuses.into_iter().find(|status| [*status as u8] == code);
    Ok((status.ok_or_else(|| Error::external("the answer is not SASL"))?, read_counted(input, limit)?))
}

pub fn write_step(output: &mut impl Write, status: Status, payload: &[u8]) -> Result<()> {
    write_counted(output, &[status as u8], payload, MAX_LOGIN_BYTES)
}

/// Never empty.
pub fn read_frame(input: &mut impl Read) -> Result<Vec<u8>> {
    let frame = read_counted(input, MAX_FRAME_BYTES)?;
    if frame.is_empty() { Err(Error::external("an empty frame arrived")) } else { Ok(frame) }
}

pub fn write_frame(output: &mut impl Write, payload: &[u8]) -> Result<()> {
    write_counted(output, &[], payload, MAX_FRAME_BYTES)
}

/// The bytes of the next frame, for a reader that takes them as they come.
pub fn open_frame<R: Read>(mut input: R) -> Result<Take<R>> {
    let mut length = [0; 4];
    input.read_exact(&mut length)?;
    Ok(input.take(u32::from_be_bytes(length).into()))
}

/// A frame of what `fill` appends, which is not copied.
pub fn build_frame(fill: impl FnOnce(Vec<u8>) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let mut frame = fill(vec![0; 4])?;
    let length = length_within(&frame[4..], MAX_FRAME_BYTES)?;
    frame[..4].copy_from_slice(&length);
    Ok(frame)
}

/// Memory grows with the bytes that arrive, not with the length that is claimed.
fn read_counted(input: &mut impl Read, limit: usize) -> Result<Vec<u8>> {
    let mut frame = open_frame(input)?;
    let length = frame.limit();
    if length > limit as u64 {
        return Err(Error::external(format!("a frame of {length} bytes is announced, and the limit is {limit}")));
    }
    let mut payload = Vec::new();
    if (frame.read_to_end(&mut payload)? as u64) < length {
        return Err(Error::passing("the connection ended in the middle of a frame"));
    }
    Ok(payload)
}

fn write_counted(output: &mut impl Write, prefix: &[u8], payload: &[u8], limit: usize) -> Result<()> {
    output.write_all(&[prefix, &length_within(payload, limit)?, payload].concat())?;
    Ok(output.flush()?)
}

fn length_within(payload: &[u8], limit: usize) -> Result<[u8; 4]> {
    u32::try_from(payload.len()).ok().filter(|_| payload.len() <= limit).map(u32::to_be_bytes).ok_or_else(|| {
        Error::invalid(format!("a message of {} bytes cannot be sent: the limit is {limit}", payload.len()))
    })
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_step_and_a_frame_read_back_and_no_part_of_them_does(payload in vec(any::<u8>(), 1..200), cut in 0..200usize) {
            let mut wire = Vec::new();
            write_step(&mut wire, Status::Ok, &payload).unwrap();
            write_frame(&mut wire, &payload).unwrap();
            let read = |mut wire: &[u8]| Ok::<_, Error>((read_step(&mut wire)?, read_frame(&mut wire)?));
            prop_assert_eq!(read(&wire).unwrap(), ((Status::Ok, payload.clone()), payload));
            prop_assert!(read(&wire[..cut.min(wire.len() - 1)]).is_err());
        }
    }

    #[test]
    fn lengths_past_the_limits_are_refused() {
        assert!(read_frame(&mut &[0x80, 1, 0, 2][..]).unwrap_err().to_string().contains("the limit is 1073741824"));
        assert!(read_step(&mut &[2, 0, 0x10, 0, 1][..]).unwrap_err().to_string().contains("the limit is 1048576"));
    }
}
