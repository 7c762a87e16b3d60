//! Each way to install Wavebreak, tried by an ordinary user on a machine that has no checkout.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use wavebreak_testbed::{
    Finished, OldGlibc, Program, Run, Stack, UserMachine, checkout, install_while,
};

use super::Setting;
use crate::cargo::Profile;
use crate::dist::{self, Archives};

/// The project has no mail address, and its changelog is not in Debian's form.
const LINTIAN: &str = "lintian --fail-on error,warning --suppress-tags \
    malformed-contact,syntax-error-in-debian-changelog";
const CLIENT_PROJECT: &str = "\
cmake_minimum_required(VERSION 3.16)
project(client C)
find_package(amd-dbgapi 0.77 REQUIRED)
add_executable(tables ../programs/dbgapi/tables.c)
target_link_libraries(tables PRIVATE amd-dbgapi)
";
/// How `tables.c` is asked about gfx90a, and how its answer starts.
const MACHINE: (&str, &str) = ("0x3f", "gfx90a, machine 0x3f");

struct Suite<'a> {
    setting: &'a Setting,
    archives: Archives,
    machine: UserMachine,
    home: TempDir,
    /// Where the tarball has been unpacked.
    tree: PathBuf,
}

pub(super) fn run(setting: &Setting) -> Result<()> {
    let suite = Suite::prepare(setting)?;
    let mut failed = 0;
    let mut note = |name: &str, result: Result<()>| match result {
        Ok(()) => println!("ok      {name}"),
        Err(error) => (failed += 1, println!("FAILED  {name}: {error:#}")).1,
    };
    let (binary, tree) = (suite.tree.join("bin/wavebreak"), &suite.tree);
    note("the tarball debugs a kernel", suite.takes_tour(&binary));
    note("CMake and pkg-config find the tarball's library", suite.links_client(tree));
    note("the tarball runs on glibc 2.28", suite.runs_on_old_glibc());
    note("lintian accepts the .deb", suite.passes_lintian());

    suite.machine.dpkg().arg("--install").arg(&suite.archives.deb).run()?.success()?;
    note("the .deb debugs a kernel", suite.takes_tour("wavebreak".as_ref()));
    note("the .deb leaves AMD's library alone", suite.leaves_amds_library());
    let private = Path::new("/usr/lib/wavebreak");
    note("CMake and pkg-config find the .deb's library", suite.links_client(private));
    note("man and the shells find the .deb's help", suite.gives_help());
    note("the recipe for CI passes a right test and fails a race", suite.follows_ci_recipe());
    suite.machine.dpkg().args(["--purge", "wavebreak"]).run()?.success()?;
    note(
        "purging leaves nothing",
        suite.shell("! find /usr -name '*wavebreak*' | grep .", &[]).map(drop),
    );

    note("`cargo install --git` debugs a kernel", suite.installs_with_cargo());
    ensure!(failed == 0, "{failed} checks failed");
    Ok(())
}

impl<'a> Suite<'a> {
    fn prepare(setting: &'a Setting) -> Result<Self> {
        let machine = install_while(&[Stack::C], UserMachine::install)?;
        let archives = dist::assemble(&setting.built, &setting.folder.join("dist"))?;
        let home = tempfile::Builder::new().prefix("home é ").tempdir()?;
        fs::set_permissions(&home, Permissions::from_mode(0o777))?;
        let tree = home.path().join("opt/wavebreak");
        let suite = Self { setting, archives, machine, home, tree };
        let programs = checkout().join("tests/programs");
        for path in [&suite.archives.tarball, &suite.archives.deb, &programs] {
            suite.bring(path)?;
        }
        suite.shell(
            r#"mkdir -p "$1"
            tar -xf wavebreak-*.tar.gz --strip-components=1 -C "$1"
            cp "$1"/share/doc/wavebreak/examples/smooth.* .
            hipcc -g -O0 --offload-arch=gfx90a smooth.hip -o smooth"#,
            &[&suite.tree],
        )?;
        Ok(suite)
    }

    /// Copies a file or folder to the user's home, and gives its path there.
    fn bring(&self, path: &Path) -> Result<PathBuf> {
        let copy = self.home.path().join(path.file_name().context("it has no name")?);
        Command::new("cp").arg("--recursive").args([path, &copy]).run()?.success()?;
        Command::new("chmod").args(["--recursive", "a+rX"]).arg(&copy).run()?.success()?;
        Ok(copy)
    }

    fn script(&self, script: &str, arguments: &[&Path]) -> Result<Finished> {
        let mut bash = self.machine.command("bash")?;
        bash.args(["-euc", script, "bash"]).args(arguments).env_remove("WAVEBREAK_GPU");
        bash.current_dir(&self.home).env("HOME", self.home.path()).run()
    }

    /// Gives the output of a script that succeeds.
    fn shell(&self, script: &str, arguments: &[&Path]) -> Result<String> {
        Ok(self.script(script, arguments)?.success()?.stdout)
    }

    fn takes_tour(&self, wavebreak: &Path) -> Result<()> {
        let script = r#"test "$(id -u)" != 0; test ! -e "$2"
            "$1" debug --batch -x smooth.tour ./smooth"#;
        let printed = self.shell(script, &[wavebreak, &checkout().join("Cargo.toml")])?;
        has(&printed, &["with lane 39, smooth (", "$1 = 2997\n", "source = 1000\n"])
    }

    /// The machine has AMD's header and library too, which must lose.
    fn links_client(&self, prefix: &Path) -> Result<()> {
        let script = r#"rm -rf client; mkdir client; cd client
            echo "$2" > CMakeLists.txt
            cmake -S . -B build -DCMAKE_PREFIX_PATH="$1"
            cmake --build build
            build/tables $3 > cmake.txt
            ldd build/tables | grep -F "$1/lib/librocm-dbgapi.so.0"
            flags=$(PKG_CONFIG_PATH="$1/lib/pkgconfig" pkg-config --cflags --libs amd-dbgapi)
            eval cc ../programs/dbgapi/tables.c -o tables "$flags"
            LD_LIBRARY_PATH="$1/lib" ./tables $3 | cmp - cmake.txt
            cat cmake.txt"#;
        let printed = self.shell(script, &[prefix, CLIENT_PROJECT.as_ref(), MACHINE.0.as_ref()])?;
        has(&printed, &[MACHINE.1])
    }

    /// conda-forge's ROCr runs there too, so the probe and the agent do their real work.
    fn runs_on_old_glibc(&self) -> Result<()> {
        ensure!(self.setting.built == Profile::Release.folder()?, "only release builds do");
        let old = OldGlibc::install()?;
        let (link_flags, libraries) = (old.link_flags(), self.tree.join("lib"));
        let flags = Vec::from_iter(link_flags.iter().map(String::as_str));
        let build = |program: Program| self.bring(&program.flags(&["-O0", "-g"]).build(Stack::C)?);
        let kernels = Program::new("tests/programs/reports/kernels.cl");
        let store = format!("kernels.cl:{}", kernels.line("STORE")?);
        let host = Program::new("tests/programs/reports/with_hsa.c").flags(&flags);
        let allocation = format!("allocated by main (with_hsa.c:{})", host.line("ALLOCATE")?);
        let program = [build(host)?, "unmapped".into(), build(kernels)?];
        has(&old.command("/lib64/libc.so.6")?.run()?.stdout, &["version 2.28"])?;

        let wavebreak = || old.command(self.tree.join("bin/wavebreak"));
        let commands = [&format!("break {store} if value == 701"), "run", "print value"];
        let mut debug = wavebreak()?;
        debug.args(["debug", "--batch"]).args(commands.iter().flat_map(|line| ["-ex", line]));
        has(&debug.args(&program).run()?.success()?.stdout, &["$1 = 701\n"])?;
        // Only the probe knows who allocated.
        let crash = ["GPU memory fault", &store, &allocation];
        has(&wavebreak()?.arg("run").args(&program).run()?.stderr, &crash)?;
        let mut with_agent = wavebreak()?;
        with_agent
            .env("LD_LIBRARY_PATH", &libraries)
            .env("HSA_TOOLS_LIB", "librocm-debug-agent.so.2");
        let printed = with_agent.arg("run").args(&program).run()?.stderr;
        has(printed.split_once("wave_1: pc=").context(printed.clone())?.1, &crash)?;

        let client = self.home.path().join("old-tables");
        let mut gcc = Command::new("gcc");
        gcc.args(&flags).arg("-I").arg(self.tree.join("include")).arg("-L").arg(&libraries);
        gcc.arg(checkout().join("tests/programs/dbgapi/tables.c")).arg("-lrocm-dbgapi");
        gcc.arg("-o").arg(&client).run()?.success()?;
        let mut tables = old.command(client)?;
        let printed = tables.arg(MACHINE.0).env("LD_LIBRARY_PATH", libraries).run()?.success()?;
        has(&printed.stdout, &[MACHINE.1])
    }

    fn passes_lintian(&self) -> Result<()> {
        self.shell(&format!("{LINTIAN} wavebreak_*.deb"), &[]).map(drop)
    }

    /// AMD's own packages keep to /opt, and Debian's to the linker's usual folders.
    fn leaves_amds_library(&self) -> Result<()> {
        let files = self.shell("dpkg --listfiles wavebreak", &[])?;
        let is_amds = |path: &&str| ["dbgapi", "rocm", "rocr"].iter().any(|it| path.contains(it));
        for path in files.lines().filter(is_amds) {
            ensure!(path.contains("/wavebreak/"), "{path} is not in a folder of ours");
        }
        let script = r#"dpkg --verify wavebreak librocm-dbgapi0 amd-dbgapi-dev
            cc programs/dbgapi/tables.c -lrocm-dbgapi -o amds-tables
            dpkg --search "$(realpath "$(ldd amds-tables | awk '/dbgapi/ { print $3 }')")""#;
        let printed = self.shell(script, &[])?;
        ensure!(printed.starts_with("librocm-dbgapi0"), "{printed}");
        Ok(())
    }

    fn gives_help(&self) -> Result<()> {
        has(
            &self.shell("man wavebreak check", &[])?,
            &["wavebreak-check(1)", "--suppress", "EXIT STATUS"],
        )?;
        let fish = "fish -c 'complete --do-complete \"wavebreak run --gpu gfx94\"'";
        has(&self.shell(fish, &[])?, &["gfx942"])?;
        let zsh = "zsh -fc 'autoload compinit; compinit -u -D; autoload +X $_comps[wavebreak]; \
            functions _wavebreak'";
        has(&self.shell(zsh, &[])?, &["--dump-core"])
    }

    fn follows_ci_recipe(&self) -> Result<()> {
        let page = fs::read_to_string(checkout().join("docs/ci.md"))?;
        let block = |language: &str| {
            let start = page.split_once(&format!("```{language}\n"));
            start.and_then(|(_, rest)| rest.split("```").next()).context("the page lacks a block")
        };
        let workflow = self.home.path().join("workflow.yml");
        fs::write(&workflow, block("yaml")?)?;
        self.machine.actionlint()?.arg(workflow).run()?.success()?;
        let packages =
            block("yaml")?.lines().find_map(|line| line.trim().strip_prefix("PACKAGES: "));
        self.shell(&format!("dpkg --status {}", packages.context("it installs nothing")?), &[])?;

        let script = r#"mkdir -p project; cd project
            echo "$1" > CMakeLists.txt; echo "$2" > gpu-tests.sh
            cp ../programs/bugs/gpu.h .; cp ../programs/bugs/$3.hip reduce.hip
            sh gpu-tests.sh && echo "it passed" || echo "it failed"
            cat findings.json"#;
        let test = |source: &str| {
            self.shell(script, &[block("cmake")?, block("sh")?, source].map(Path::new))
        };
        has(&test("clean_reduce")?, &["it passed", r#""dispatches": 1"#, r#""findings": []"#])?;
        has(&test("missing_barrier")?, &["reduce.hip:7", "it failed", r#""kind": "race""#])
    }

    /// This builds what is committed, for the host's C library.
    fn installs_with_cargo(&self) -> Result<()> {
        let root = self.setting.folder.join("cargo");
        let mut cargo = Command::new("cargo");
        cargo.args(["install", "--quiet", "--force", "--locked", "wavebreak", "--git"]);
        cargo.arg(format!("file://{}", checkout().display())).arg("--root").arg(&root);
        // In a folder that is kept, Cargo mixes in crates that it built from another commit.
        let build = tempfile::tempdir_in(&self.setting.folder)?;
        cargo.arg("--target-dir").arg(build.path());
        ensure!(cargo.current_dir(&self.home).status()?.success(), "Cargo failed");
        self.takes_tour(&self.bring(&root.join("bin/wavebreak"))?)
    }
}

fn has(output: &str, texts: &[&str]) -> Result<()> {
    for text in texts {
        ensure!(output.contains(text), "expected {text:?} in {output}");
    }
    Ok(())
}
