mod referee;

use referee::{Player, Reply, Turn, Value};

fn hex(bytes: &[u8]) -> String {
    bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|digit| b"0123456789abcdef"[digit as usize] as char).collect()
}

fn spell(value: &Value) -> String {
    match value {
        Value::Nil => "null".to_owned(),
        Value::Boolean(_) => value.boolean().to_string(),
        Value::Integer(_) => value.integer().to_string(),
        Value::Text(text) => format!("\"{}\"", hex(text.as_bytes())),
        Value::Array(items) => format!("[{}]", items.iter().map(spell).collect::<Vec<_>>().join(",")),
        Value::Map(entries) => {
            let pairs = entries.iter().map(|(key, item)| format!("\"{}\":{}", hex(key.as_bytes()), spell(item)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(","))
        }
    }
}

#[derive(Default)]
struct Probe {
    turns: u32,
}

impl Player for Probe {
    fn choose(&mut self, turn: &mut Turn) -> Reply {
        self.turns += 1;
        let time = turn.time_ms.map_or("none".to_owned(), |ms| ms.to_string());
        let note = format!("{} {time} {} {}", self.turns, turn.events.len(), "🂡я".repeat(30000));
        Reply::new(turn.legal[0]).with_note(note)
    }

    fn end(&mut self, result: &Value) {
        println!("scored {}", result["scores"][0].integer());
    }
}

fn main() -> std::io::Result<()> {
    if std::env::args().len() == 1 {
        return referee::run(Probe::default);
    }
    let mut input = std::io::stdin().lock();
    while let Ok(value) = referee::read(&mut input) {
        let mut bytes = Vec::new();
        referee::write(&mut bytes, &value);
        eprintln!("{}\n{}", spell(&value), hex(&bytes));
    }
    Ok(())
}
