mod api;
mod change;
mod history;
mod judge;
mod replay;
#[cfg(test)]
mod testing;

pub fn tmp() {
    use std::io::BufRead;
    let mut r = replay::Replay::new(Default::default(), "default".into());
    for line in std::io::stdin().lock().lines() {
        let p = r.play(serde_json::from_str(&line.unwrap()).unwrap());
        let (v, s) = p.assessments.iter().map(|a| (a.verdict, a.score)).max().unwrap_or_default();
        let why: Vec<_> = p.assessments.iter().filter(|a| a.verdict.is_risky()).map(|a| format!("{} {} {:?}", a.object, a.headline(), a.decisive().map(|f| f.matches.first().map(|m| m.now.to_string())))).take(1).collect();
        println!("{}", serde_json::json!({"verdict": v, "score": s, "why": why}));
    }
}
