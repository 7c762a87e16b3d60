//! C++ values on the host, with gdb and libstdc++'s printers for it as the oracle.

use anyhow::{Result, ensure};
use wavebreak_testbed::{Program, Run, Stack, gdb};

use crate::debug::transcript::Debuggee;

const START: [&str; 3] = ["break stop", "run", "up"];

const LANGUAGE: &str = r#"
p secret
p zoo::Animal::LEGS
p 'classes.cpp'::secret
p stop::calls
p duck
p *animal
p flyer.age
p duck.count
p zoo::Animal::count
p zoo::keepers
p duck.diet
p zoo::Diet::Meat
p (int) zoo::Diet::Meat
p size
p zoo::SMALL
p both
p (Right) both
p *(Both *) right
p (Right *) &both == right
p static_cast<Both *>(right)->left
p (zoo::Animal *) &duck == animal
p (Right *) (Both *) 0
p box
p Box<short, 2>::made
p sizeof(Box<short, 2>)
p ((Box<short, 2> *) &box)->items
p ring
p ring.next->next->next->value
p first
p first + 1
p *numbers@count
p {short} numbers
p letters
p greeting
p third
p varying
p function
p *function
p twice(4)
p twice(1.0)
p function(5)
p length("four")
p length(greeting)
p bump(count)
p count
p of_right(&both)
p box.at(1)
p box[0]
p animal->speed()
p duck.speed()
p "a\tb\101"
p sizeof("abc")
p '\x41'
p {1, 2, 3}
p {1, 2, 3}[1]
p $_strlen(greeting)
p $_streq(letters, "abc")
whatis box
whatis Shorts
whatis &numbers
whatis first
whatis function
whatis int (*)[3]
whatis const char * const *
whatis count = 8
whatis twice(1.0)
ptype both
ptype right
ptype Node
p $fresh
p $i = 1
p numbers[$i++]
p $i += 5
p $copy = both
p $copy.more
p numbers[1] *= 21
p both.more = 7
p both
p count--
p count > 0 ? (count = -1) : (count = 50)
p count
p letters = "xy"
p numbers = {9, 42, 7, 6}
p vector[1] = 8
p (int) strlen(letters)
p $pc == $rip
p/c 'a' + 1
p/z 255"#;

const LIBRARY: &str = r#"
p text
p empty
p endless
p view
p vector
p none
p huge
p flags
p nested
p array
p map
p set
p hashed
p deque
p list
p pair
p unique
p shared
p some
p nothing
p tree
p vector[1] + vector.size()
p vector.back()
p none.empty()
p nested[0][1]
p array[1]
p *unique
p unique->right
p *shared
p/x vector"#;

fn program() -> Program {
    Program::new("tests/programs/values/classes.cpp").flags(&["-g", "-std=c++17", "-Wno-vla"])
}

fn debuggee(stack: Stack) -> Result<Debuggee> {
    Debuggee::new(stack, "gfx90a", &program(), "")
}

/// Addresses differ from run to run.
fn without_addresses(answer: &str) -> String {
    let mask = |part: &str| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        if part.len() - rest.len() > 4 { rest.to_owned() } else { part.to_owned() }
    };
    let mut parts = answer.trim().split("0x");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, part| all + "0x" + &mask(part))
}

/// gdb always sees g++'s build, as it cannot print the strings of clang's.
fn compare(stack: Stack, script: &str) -> Result<()> {
    let commands: Vec<_> = START.into_iter().chain(script.lines().skip(1)).collect();
    let mut oracle = gdb()?;
    oracle.args(["--batch", "--nx"]).arg(program().build(Stack::A)?);
    oracle.args(commands.iter().flat_map(|line| ["-ex", line, "-ex", "echo ~~~~"]));
    let expected = oracle.run()?.success()?;
    let expected: Vec<_> = expected.stdout.split_terminator("~~~~").collect();
    let answers = debuggee(stack)?.answers(&commands)?;
    ensure!(expected.len() == answers.len(), "gdb printed {expected:?}");
    for ((command, expected), answer) in
        commands.iter().zip(expected).zip(answers).skip(START.len())
    {
        assert_eq!(
            without_addresses(&answer),
            without_addresses(expected),
            "`{command}` on {stack:?}"
        );
    }
    Ok(())
}

#[test]
fn classes_calls_and_assignments_agree_with_gdb() -> Result<()> {
    compare(Stack::A, LANGUAGE)
}

#[test]
fn containers_agree_with_the_printers_of_libstdcxx() -> Result<()> {
    [Stack::A, Stack::C].into_iter().try_for_each(|stack| compare(stack, LIBRARY))
}

/// gdb 13 refuses these or gets them wrong, so the answers follow from the source.
#[test]
fn what_gdb_cannot_check() -> Result<()> {
    for stack in [Stack::A, Stack::C] {
        debuggee(stack)?.check(&[
            ("print secret + zoo::keepers", "$1 = 45"),
            ("break stop if $_streq(greeting, $wanted)", "The argument is not a string."),
            ("break stop if $_wave_id", "$_wave_id is known only once the program has stopped; …"),
            ("set $limit = 100", ""),
            ("break stop if depth > $limit", "Breakpoint …"),
            ("set $limit = 2", ""),
            ("run", "…Breakpoint …, stop (depth=3) at …"),
            ("print main::numbers[depth]", "$2 = 4"),
            ("up", "#1 …"),
            ("print flyer", "$… = (zoo::Flyer &) @0x…: {<zoo::Animal> = {…age = 2}, …height = 80}"),
            ("print duck.age + duck.Swimmer::depth", "$… = 3.5"),
            ("print animal->speed() + twice(1.0)", "$… = 22.5"),
            ("print zoo::Size::LARGE", "$… = zoo::LARGE"),
            ("print varying", "$… = {5, 6, 7}"),
            ("print third * 3", "$… = 1"),
            ("print deque.size() + deque[71] + deque[0]", "$… = 170"),
            ("print flags[2] && !flags[1]", "$… = true"),
            ("print text.size() + map.size()", "$… = 18"),
            (
                "print (std::vector<int, std::allocator<int> > &) vector",
                "$… = std::vector of length 3, …",
            ),
            ("print ++first", "$… = 2"),
            ("print peek(6 * 7)", "$… = 42"),
            ("print numbers = {1, 2}", "The array has 4 elements."),
            ("set var numbers[1] = 42", ""),
            ("set var both.more = -16", ""),
            ("set var vector[1] += 6", ""),
            ("continue", "Continuing.\n42 -16 8 1\n…exited normally]…"),
            ("print $_exitcode", "$… = 0"),
        ])?;
    }
    Ok(())
}

#[test]
fn garbage_and_cycles_in_containers_end_at_a_limit() -> Result<()> {
    const NAMES: [&str; 10] =
        ["text", "vector", "flags", "nested", "map", "set", "hashed", "deque", "list", "shared"];
    let mut commands: Vec<String> = START.map(Into::into).into();
    commands.extend([
        "set var tree.children[0].children = tree.children".into(),
        "print tree".into(),
        "set var list._M_impl._M_node._M_size = 1ul << 60".into(),
        "print list".into(),
    ]);
    let mut random = fastrand::Rng::with_seed(11);
    for name in NAMES.iter().cycle().take(120) {
        let word = match random.u8(..4) {
            0 => random.u64(..).to_string(),
            1 => random.u8(..).to_string(),
            _ => format!("(long) &{} + {}", NAMES[random.usize(..NAMES.len())], random.u8(..4) * 8),
        };
        let position = format!("{} % (sizeof {name} / 8)", random.u8(..));
        commands.extend([
            format!("set var ((long *) &{name})[{position}] = {word}"),
            format!("print {name}"),
        ]);
    }
    let answers =
        debuggee(Stack::A)?.answers(&commands.iter().map(String::as_str).collect::<Vec<_>>())?;
    assert!(answers[4].matches("std::vector of length 1").count() >= 5, "{}", answers[4]);
    assert!(answers[6].contains("[199] = ") && answers[6].ends_with("...}"), "{}", answers[6]);
    for pair in answers[7..].chunks(2) {
        ensure!(
            pair[0].is_empty() && pair[1].starts_with('$') && pair[1].len() < 1 << 20,
            "{pair:?}"
        );
    }
    Ok(())
}

#[test]
fn any_jumble_of_operators_gets_a_short_answer() -> Result<()> {
    const OPERANDS: &str = "duck both box ring numbers letters third varying text vector flags deque map \
        unique some right function 0 1 -1 2.5 99999999999 \"a\" 'b' {1,2} $ $rbx $x nullptr zoo::LARGE";
    const FORMS: &str = "*X &X -X !X X[Y] X+Y X-Y X/Y X<<Y X<Y X&&Y X@Y X,Y X?X:Y X=Y X+=Y X++ {X,Y} \
        X.size() X.back() X.more X.age X->left sizeof(X) (char)X (Both*)X (Right)X (Right&)X \
        (zoo::Duck*)X (float[3])X {Node}X local#X private_wave#X $x=X $_strlen(X)";
    fn jumble(random: &mut fastrand::Rng, depth: u32) -> String {
        let choices: Vec<_> = if depth == 0 { OPERANDS } else { FORMS }.split(' ').collect();
        let chosen = choices[random.usize(..choices.len())];
        if depth == 0 {
            return chosen.into();
        }
        let [a, b] = [depth - 1, 0].map(|depth| format!("({})", jumble(random, depth)));
        chosen.replace('Y', &b).replace('X', &a)
    }
    let mut random = fastrand::Rng::with_seed(2);
    let doubling = format!("print {}0{}", "flags[".repeat(50), "]".repeat(50));
    let jumbles: Vec<_> =
        (0..2000).map(|n| format!("print {}", jumble(&mut random, 1 + n % 3))).collect();
    let commands = START.into_iter().chain([&*doubling]).chain(jumbles.iter().map(String::as_str));
    let answers = debuggee(Stack::A)?.answers(&commands.collect::<Vec<_>>())?;
    assert_eq!(answers[START.len()], "The expression is too long or too deeply nested.");
    assert!(answers[START.len()..].iter().all(|answer| answer.lines().count() == 1));
    assert!(answers.iter().filter(|answer| answer.starts_with('$')).count() > 300);
    Ok(())
}

#[test]
fn a_variable_of_a_library_is_read_where_the_linker_put_it() -> Result<()> {
    let source = Program::new("tests/programs/values/moved.c").flags(&["-g"]);
    let library = source.clone().flags(&["-DLIBRARY", "-shared", "-fPIC"]).build(Stack::A)?;
    let linked = format!("-Wl,--no-as-needed,{},--as-needed", library.display());
    Debuggee::new(Stack::A, "gfx90a", &source.flags(&[&linked]), "")?.check(&[
        ("break weigh if counter == 77", "…"),
        ("run", "…Breakpoint 1, weigh (node=0x…"),
        ("print ((struct node *) node)->value + sizeof(node)", "$1 = 10"),
        ("up", "#1 …"),
        ("print counter", "$2 = 77"),
    ])
}
