//! What a node means to a test runner. Each language's file in `queries/` says which nodes have which role.

use std::sync::OnceLock;

use tree_sitter::Query;

use crate::language::Language;

macro_rules! roles {
    ($($(#[$doc:meta])* $role:ident = $capture:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Role {
            $($(#[$doc])* $role,)*
        }

        impl Role {
            fn of_capture(name: &str) -> Option<Role> {
                match name {
                    $($capture => Some(Role::$role),)*
                    _ => None,
                }
            }
        }
    };
}

roles! {
    /// Its children are statements.
    Block = "block",
    /// A statement that is not a block's child, such as an `else` or the body of `x => x`.
    Statement = "statement",
    /// The last of the siblings that make up the `@statement` of the same pattern.
    Last = "statement.last",
    /// Belongs to the statement that it is in or, as a block's child, to the next one.
    Annotation = "annotation",
    Import = "import",
    Function = "function",
    FunctionName = "function.name",
    /// A function without a name.
    Closure = "closure",
    /// Runs its statements under a condition.
    Branch = "branch",
    /// A branch whose condition depends on the statement around it and on the branches before it.
    Else = "else",
    /// Runs its statement when its command fails, as `||` does.
    Fallback = "fallback",
    /// An `#if`, `#else` or `#endif` that the grammar leaves beside the statements that it encloses.
    Directive = "directive",
    /// Goes through cases, as a `for` or a `parametrize` does.
    Loop = "loop",
    /// Catches the failures of the statement around it.
    Catch = "catch",
    /// Any other statement that a `return` passes through.
    Control = "control",
    Return = "return",
    Break = "break",

    String = "string",
    /// A string that belongs to the statement before it.
    HereDocument = "here-document",
    /// Code inside a string.
    Code = "code",
    /// Counts as code, although it is a string or a comment, and is no statement of its own.
    Word = "word",
    /// What a formatter may add or remove.
    Layout = "layout",
    /// Text for people, which checks nothing.
    Message = "message",
    /// Arguments of which those after the pattern's `count` are the message.
    Operands = "operands",
    /// Nothing inside it is a statement or an assertion of its own.
    Inert = "inert",
    Binding = "binding",
    BindingName = "binding.name",
    BindingValue = "binding.value",
    /// The names inside it are variables of the statement's own.
    Parameters = "parameters",
    /// A name that is being defined.
    Definition = "definition",
    /// A value that is worked out, not spelled out.
    Computed = "computed",
    /// Has rows: between its commas or, in a string, on its lines. They are cases if a loop goes through them.
    List = "list",
    /// One row of a list without commas.
    Row = "row",
    /// A list whose rows are cases wherever it is.
    Cases = "cases",
    /// One such case.
    Case = "case",

    Test = "test",
    TestName = "test.name",
    /// An annotation that makes a function a test.
    MarksTest = "marks.test",
    /// An annotation that makes a part of a product file test code.
    MarksTestCode = "marks.test-code",
    /// A function or block that runs before each test, or an annotation that makes one.
    SetUp = "set-up",
    /// The name in a line that brings another file into the build.
    Module = "module",
    Assertion = "assertion",
    /// Fails the test whenever it is reached.
    Failure = "failure",
    /// A failure if it stands under a condition. Elsewhere it is how a stub behaves.
    Throw = "throw",
    /// May fail the test, but is not what the test is about.
    Check = "check",
    /// Its status does not stop a shell, even under `set -e`.
    Lenient = "lenient",
    /// Skips what follows or, in an annotation, what is annotated.
    Skip = "skip",
    /// Skips its own statement, or swallows its failures.
    SkipItem = "skip.item",
    SkipSiblings = "skip.siblings",
    SkipFile = "skip.file",
    /// Another name for a skip.
    SkipAlias = "skip.alias",

    // Every grammar has these, so no query needs to give them.
    Comment = "comment",
    Error = "error",
}

#[derive(Clone, Copy, Default)]
pub struct Roles(u64);

impl Roles {
    pub fn has(self, role: Role) -> bool {
        self.0 & 1 << role as u64 != 0
    }

    pub fn has_any(self, roles: &[Role]) -> bool {
        roles.iter().any(|&role| self.has(role))
    }

    /// A comment that no tool acts on.
    pub fn is_prose(self) -> bool {
        self.has(Role::Comment) && !self.has_any(&[Role::Assertion, Role::SkipFile, Role::Annotation, Role::Word])
    }

    /// A statement that a `return` passes through, and whose variables outlive it.
    pub fn is_control(self) -> bool {
        self.has_any(&[Role::Branch, Role::Fallback, Role::Loop, Role::Catch, Role::Control])
    }

    pub fn add(&mut self, role: Role) {
        self.0 |= 1 << role as u64;
    }

    pub fn add_all(&mut self, other: Roles) {
        self.0 |= other.0;
    }
}

impl Role {
    /// The role of the node in the same pattern that this one is a part of.
    pub fn owner(self) -> Option<Role> {
        match self {
            Role::Last => Some(Role::Statement),
            Role::FunctionName => Some(Role::Function),
            Role::BindingName | Role::BindingValue => Some(Role::Binding),
            Role::TestName => Some(Role::Test),
            _ => None,
        }
    }
}

/// A language's query, with the role of each of its captures. One that starts with `_` only serves a predicate.
pub struct Idioms {
    pub query: Query,
    pub roles: Vec<Option<Role>>,
}

impl Idioms {
    /// Compiles the query on first use.
    pub fn of(language: Language) -> &'static Idioms {
        const LANGUAGES: usize = Language::TypeScript as usize + 1;
        static COMPILED: [OnceLock<Idioms>; LANGUAGES] = [const { OnceLock::new() }; LANGUAGES];
        COMPILED[language as usize].get_or_init(|| {
            let query = Query::new(&language.grammar(), source(language));
            let query = query.unwrap_or_else(|error| panic!("the query for {language:?} is wrong: {error}"));
            let role = |name: &&str| {
                (!name.starts_with('_')).then(|| Role::of_capture(name).unwrap_or_else(|| panic!("no role is @{name}")))
            };
            Idioms { roles: query.capture_names().iter().map(role).collect(), query }
        })
    }
}

fn source(language: Language) -> &'static str {
    macro_rules! queries {
        ($($name:literal),*) => { concat!($(include_str!(concat!("../../queries/", $name, ".scm"))),*) };
    }
    match language {
        Language::C => queries!("c"),
        Language::Cpp => queries!("c", "cpp"),
        Language::CSharp => queries!("csharp"),
        Language::Elixir => queries!("elixir"),
        Language::Go => queries!("go"),
        Language::Java => queries!("java"),
        Language::JavaScript => queries!("javascript"),
        Language::Kotlin => queries!("kotlin"),
        Language::Php => queries!("php"),
        Language::Python => queries!("python"),
        Language::Ruby => queries!("ruby"),
        Language::Rust => queries!("rust"),
        Language::Shell => queries!("shell"),
        Language::Swift => queries!("swift"),
        Language::Tsx | Language::TypeScript => queries!("javascript", "typescript"),
    }
}
