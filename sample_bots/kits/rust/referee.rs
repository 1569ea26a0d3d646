//! The plumbing: the message loop, and the part of msgpack that the referee's protocol uses.
#![allow(dead_code)] // no bot needs all of it

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::ops::Index;
use std::os::unix::io::{AsFd, FromRawFd};

const NOTE_LIMIT: usize = 1000;

pub trait Player {
    fn choose(&mut self, turn: &mut Turn) -> Reply;

    /// Hears how the match ended: "events", "scores" and "places".
    fn end(&mut self, _result: &Value) {}
}

pub struct Turn<'a> {
    pub legal: Vec<&'a str>,
    pub view: &'a Value,
    /// What this seat has seen since its last turn.
    pub events: &'a [Value],
    /// `None` with no clock.
    pub time_ms: Option<i64>,
    pub game: &'a str,
    pub rules: &'a Value,
    /// Seeded afresh for each match.
    pub random: &'a mut Random,
}

pub struct Reply {
    pub choice: String,
    pub note: Option<String>,
}

impl Reply {
    pub fn new(choice: &str) -> Self {
        Reply { choice: choice.to_owned(), note: None }
    }

    pub fn with_note(self, note: impl Into<String>) -> Self {
        Reply { note: Some(note.into()), ..self }
    }
}

/// The SplitMix64 generator, as the standard library has none.
pub struct Random(u64);

impl Random {
    pub fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e3779b97f4a7c15);
        let bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58476d1ce4e5b9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d049bb133111eb);
        bits ^ (bits >> 31)
    }

    /// A number in `0..limit`.
    pub fn below(&mut self, limit: usize) -> usize {
        (self.next_u64() % limit as u64) as usize
    }
}

/// Any part of a message: `view["hand"][0].text()`. A missing key gives `Nil`.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Nil,
    Boolean(bool),
    Integer(i64),
    Text(String),
    Array(Vec<Value>),
    Map(BTreeMap<String, Value>),
}

impl Value {
    pub fn is_nil(&self) -> bool {
        *self == Value::Nil
    }

    #[track_caller]
    pub fn boolean(&self) -> bool {
        match self {
            Value::Boolean(truth) => *truth,
            _ => panic!("{self:?} is not a boolean"),
        }
    }

    #[track_caller]
    pub fn integer(&self) -> i64 {
        match self {
            Value::Integer(number) => *number,
            _ => panic!("{self:?} is not an integer"),
        }
    }

    #[track_caller]
    pub fn text(&self) -> &str {
        match self {
            Value::Text(text) => text,
            _ => panic!("{self:?} is not a string"),
        }
    }

    #[track_caller]
    pub fn items(&self) -> &[Value] {
        match self {
            Value::Array(items) => items,
            _ => panic!("{self:?} is not an array"),
        }
    }

    #[track_caller]
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().map(Value::text)
    }
}

impl Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        match self {
            Value::Map(entries) => entries.get(key).unwrap_or(&Value::Nil),
            _ => panic!("{self:?} is not a map"),
        }
    }
}

impl Index<usize> for Value {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        &self.items()[index]
    }
}

/// Play until the input ends, with a new player for each match. From here on, `println!` goes to stderr.
pub fn run<P: Player>(mut new_player: impl FnMut() -> P) -> io::Result<()> {
    let mut wire = claim_stdout()?;
    let mut input = io::stdin().lock();
    let mut hello = Value::Nil;
    let mut seated = None;
    loop {
        let message = match read(&mut input) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            other => other?,
        };
        match (message["type"].text(), &mut seated) {
            ("hello", _) => {
                hello = message;
                send(&mut wire, "ready", vec![])?;
            }
            ("start", _) => {
                seated = Some((new_player(), Random(message["seed"].integer() as u64)));
                send(&mut wire, "ready", vec![])?;
            }
            ("turn", Some((player, random))) => {
                let time_ms = &message["time_ms"];
                let reply = player.choose(&mut Turn {
                    legal: message["legal"].texts().collect(),
                    view: &message["view"],
                    events: message["events"].items(),
                    time_ms: (!time_ms.is_nil()).then(|| time_ms.integer()),
                    game: hello["game"].text(),
                    rules: &hello["rules"],
                    random,
                });
                let mut fields = vec![("id", message["id"].clone()), ("move", Value::Text(reply.choice))];
                if let Some(note) = reply.note {
                    fields.push(("note", Value::Text(note.chars().take(NOTE_LIMIT).collect())));
                }
                send(&mut wire, "move", fields)?;
            }
            ("end", Some((player, _))) => player.end(&message),
            _ => {}
        }
    }
}

/// Keep the real stdout for the referee, and point descriptor 1 at stderr.
fn claim_stdout() -> io::Result<File> {
    // Calling dup2 would need an extern block, and no spelling of one suits both Rust 1.63 and edition 2024.
    let wire = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // SAFETY: descriptor 1 is open, and is filled again below, as a new file takes the lowest free number.
    drop(unsafe { File::from_raw_fd(1) });
    let open = |path| File::options().append(true).open(path);
    std::mem::forget(open("/dev/stderr").or_else(|_| open("/dev/null"))?);
    Ok(wire)
}

fn send(wire: &mut File, kind: &str, mut fields: Vec<(&str, Value)>) -> io::Result<()> {
    fields.push(("type", Value::Text(kind.to_owned())));
    let entries = fields.into_iter().map(|(key, value)| (key.to_owned(), value));
    let mut bytes = Vec::new();
    write(&mut bytes, &Value::Map(entries.collect()));
    wire.write_all(&bytes)
}

/// Waits for one whole value, and for no byte beyond it.
pub fn read(input: &mut impl Read) -> io::Result<Value> {
    let tag = read_unsigned(input, 1)?;
    // A length is in the tag itself, or in the bytes after it.
    let length = match tag {
        0x80..=0x9f => tag & 0x0f,
        0xa0..=0xbf => tag & 0x1f,
        0xd9 => read_unsigned(input, 1)?,
        0xda | 0xdc | 0xde => read_unsigned(input, 2)?,
        0xdb | 0xdd | 0xdf => read_unsigned(input, 4)?,
        _ => 0,
    };
    Ok(match tag {
        0xc0 => Value::Nil,
        0xc2 | 0xc3 => Value::Boolean(tag == 0xc3),
        0x00..=0x7f | 0xe0..=0xff => Value::Integer(tag as i8 as i64),
        0xcc..=0xcf => Value::Integer(read_unsigned(input, 1 << (tag - 0xcc))? as i64),
        0xd0..=0xd3 => {
            let size = 1 << (tag - 0xd0);
            let spare = 64 - 8 * size;
            Value::Integer((read_unsigned(input, size)? << spare) as i64 >> spare)
        }
        0xa0..=0xbf | 0xd9..=0xdb => {
            let mut text = vec![0; length as usize];
            input.read_exact(&mut text)?;
            Value::Text(
                String::from_utf8(text).map_err(|error| io::Error::new(ErrorKind::InvalidData, error))?,
            )
        }
        0x90..=0x9f | 0xdc | 0xdd => {
            Value::Array((0..length).map(|_| read(input)).collect::<io::Result<_>>()?)
        }
        0x80..=0x8f | 0xde | 0xdf => {
            let mut entries = BTreeMap::new();
            for _ in 0..length {
                entries.insert(read(input)?.text().to_owned(), read(input)?);
            }
            Value::Map(entries)
        }
        _ => {
            let complaint = format!("msgpack type {tag:#x} is not in the protocol");
            return Err(io::Error::new(ErrorKind::InvalidData, complaint));
        }
    })
}

fn read_unsigned(input: &mut impl Read, size: usize) -> io::Result<u64> {
    let mut bytes = [0; 8];
    input.read_exact(&mut bytes[8 - size..])?;
    Ok(u64::from_be_bytes(bytes))
}

pub fn write(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Nil => out.push(0xc0),
        Value::Boolean(truth) => out.push(if *truth { 0xc3 } else { 0xc2 }),
        Value::Integer(number) => write_integer(out, *number),
        Value::Text(text) => write_text(out, text),
        Value::Array(items) => {
            write_length(out, items.len(), 0x90, 16, 0xdc);
            items.iter().for_each(|item| write(out, item));
        }
        Value::Map(entries) => {
            write_length(out, entries.len(), 0x80, 16, 0xde);
            for (key, item) in entries {
                write_text(out, key);
                write(out, item);
            }
        }
    }
}

fn write_integer(out: &mut Vec<u8>, number: i64) {
    let (tag, size) = match number {
        -32..=127 => (number as u8, 0),
        128..=0xff => (0xcc, 1),
        0x100..=0xffff => (0xcd, 2),
        0x1_0000..=0xffff_ffff => (0xce, 4),
        0x1_0000_0000.. => (0xcf, 8),
        -0x80..=-33 => (0xd0, 1),
        -0x8000..=-0x81 => (0xd1, 2),
        -0x8000_0000..=-0x8001 => (0xd2, 4),
        _ => (0xd3, 8),
    };
    write_tagged(out, tag, number as u64, size);
}

fn write_text(out: &mut Vec<u8>, text: &str) {
    match text.len() {
        size @ 32..=255 => write_tagged(out, 0xd9, size as u64, 1),
        size => write_length(out, size, 0xa0, 32, 0xda),
    }
    out.extend_from_slice(text.as_bytes());
}

fn write_length(out: &mut Vec<u8>, length: usize, short_tag: u8, short_limit: usize, tag16: u8) {
    match length {
        _ if length < short_limit => out.push(short_tag + length as u8),
        0..=0xffff => write_tagged(out, tag16, length as u64, 2),
        _ => write_tagged(out, tag16 + 1, length as u64, 4),
    }
}

fn write_tagged(out: &mut Vec<u8>, tag: u8, number: u64, size: usize) {
    out.push(tag);
    out.extend_from_slice(&number.to_be_bytes()[8 - size..]);
}
