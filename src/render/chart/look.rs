//! Sizes and colours.

use plotters::style::RGBColor;

/// Backend pixels to a point.
pub const SCALE: f64 = 2.0;

#[derive(Clone, Debug)]
pub struct Look {
    pub is_dark: bool,
    /// The picture's width and height in points. A PNG has twice as many pixels each way.
    pub size: (u32, u32),
}

pub struct Colours {
    pub paper: RGBColor,
    pub ink: RGBColor,
    pub soft: RGBColor,
    pub grid: RGBColor,
    pub alarm: RGBColor,
    /// Okabe and Ito's set for colour-blind readers, and then some of Paul Tol's.
    /// Marker shapes tell lines apart in grey.
    pub series: [RGBColor; 12],
    /// The heat map's colours from least to most, which change evenly in lightness.
    pub ramp: [RGBColor; 3],
}

const fn rgb(hex: u32) -> RGBColor {
    RGBColor((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

const LIGHT: Colours = Colours {
    paper: rgb(0xffffff),
    ink: rgb(0x1b1f24),
    soft: rgb(0x5b636e),
    grid: rgb(0xe4e7eb),
    alarm: rgb(0xb83c00),
    series: [
        rgb(0x0072b2),
        rgb(0xe69f00),
        rgb(0x009e73),
        rgb(0xcc79a7),
        rgb(0x56b4e9),
        rgb(0xd55e00),
        rgb(0x333333),
        rgb(0x882255),
        rgb(0x999933),
        rgb(0x332288),
        rgb(0x44aa99),
        rgb(0x888888),
    ],
    ramp: [rgb(0xf1f6fb), rgb(0x5ba3d4), rgb(0x08306b)],
};

const DARK: Colours = Colours {
    paper: rgb(0x14181d),
    ink: rgb(0xeceff3),
    soft: rgb(0xa3acb8),
    grid: rgb(0x2b323a),
    alarm: rgb(0xff9459),
    series: [
        rgb(0x56b4e9),
        rgb(0xe69f00),
        rgb(0x2fc79a),
        rgb(0xe092be),
        rgb(0xf0e442),
        rgb(0xf0733a),
        rgb(0xdddddd),
        rgb(0xcc6677),
        rgb(0x999933),
        rgb(0x9988ee),
        rgb(0x88ccbb),
        rgb(0x888888),
    ],
    ramp: [rgb(0x1b2530), rgb(0x2f7fb8), rgb(0xdff0ff)],
};

impl Default for Look {
    fn default() -> Look {
        Look { is_dark: false, size: (960, 540) }
    }
}

impl Look {
    pub fn for_phone(&self) -> Look {
        Look { size: (420, 520), ..*self }
    }

    pub fn pixels(&self) -> (u32, u32) {
        (self.size.0 * SCALE as u32, self.size.1 * SCALE as u32)
    }

    pub fn colours(&self) -> &'static Colours {
        if self.is_dark { &DARK } else { &LIGHT }
    }
}

impl Colours {
    /// The heat map's colour at a `share` from 0 to 1.
    pub fn heat(&self, share: f64) -> RGBColor {
        let (from, to, along) = if share < 0.5 {
            (self.ramp[0], self.ramp[1], share * 2.0)
        } else {
            (self.ramp[1], self.ramp[2], share * 2.0 - 1.0)
        };
        let mix =
            |from: u8, to: u8| (f64::from(from) + (f64::from(to) - f64::from(from)) * along) as u8;
        RGBColor(mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2))
    }
}
