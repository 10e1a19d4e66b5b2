/// Declares an enum whose variants users type by name, in any letter case, in flags and in files.
/// One list then serves parsing, printing, JSON, the schema and the error for a wrong name.
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$about:meta])* $variant:ident = $text:literal,)+ }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, schemars::JsonSchema, clap::ValueEnum)]
        $(#[$meta])*
        pub enum $name {
            $($(#[$about])* #[serde(rename = $text)] #[value(name = $text)] $variant,)+
        }

        impl $name {
            #[allow(dead_code, reason = "not every such enum is printed")]
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)+ }
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(typed: &str) -> Result<Self, String> {
                <Self as clap::ValueEnum>::from_str(typed.trim(), true)
                    .map_err(|_| format!("`{typed}` is not one of {}", [$($text),+].join(", ")))
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
