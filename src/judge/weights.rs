//! The weights of the score's model, as `benches/fit_score.py` prints them.

use super::odds::Features;

pub const BIAS: f64 = -0.95;

pub const WEIGHTS: Features = Features {
    command: 0.68,
    retry: 0.28,
    rare_setting: 0.6,
    recent_undo: 0.32,
    undo_rate: 0.62,
    production: 0.82,
};
