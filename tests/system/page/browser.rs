//! Headless Chromium, steered through ChromeDriver.

use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;

use crate::support::*;

pub struct Browser {
    session: Client,
    // Its process group holds Chromium too.
    _driver: Process,
    _profile: TempDir,
}

impl Browser {
    pub fn open(url: &str) -> Self {
        let profile = TempDir::new().unwrap();
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env("TMPDIR", profile.path());
        let mut driver = Process::spawn(command).expect("install chromium and chromium-driver");
        let port = driver.wait_for("started successfully on port ").unwrap();
        let origin = format!("http://127.0.0.1:{}", port.trim_end_matches('.'));

        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
            --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server --hide-scrollbars";
        let mut args: Vec<_> = flags.split_whitespace().collect();
        args.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        args.extend(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
        let wishes = json!({ "capabilities": { "alwaysMatch": { "goog:chromeOptions": { "args": args } } } });
        let answer = Client::new(&origin).unwrap().post("/session", &wishes).unwrap();
        let id = answer.json()["value"]["sessionId"].as_str().expect(&answer.body).to_owned();
        let session = Client::new(&format!("{origin}/session/{id}")).unwrap();
        let browser = Self { session, _driver: driver, _profile: profile };
        browser.resize(800, 480);
        browser.call("/url", json!({ "url": url })).unwrap();
        browser
    }

    pub fn run(&self, script: &str) -> Value {
        self.call("/execute/sync", json!({ "script": script, "args": [] })).unwrap()
    }

    /// Waits until the element with this id shows `text`.
    #[track_caller]
    pub fn wait_for_text(&self, id: &str, text: &str) {
        let script =
            format!("const it = document.getElementById('{id}'); return it.checkVisibility() ? it.innerText : ''");
        let found = poll(PATIENCE, || self.run(&script).as_str()?.contains(text).then_some(()));
        assert!(found.is_some(), "#{id} shows {}, and not {text:?}", self.run(&script));
    }

    /// A real click, which a covered or disabled button does not get.
    #[track_caller]
    pub fn click(&self, label: &str) {
        // The page may replace the button between the two calls.
        wait_for(&format!("the button {label}"), || {
            let button = self.find(&format!("//button[.='{label}']"))?;
            self.call(&format!("{button}/click"), json!({})).ok()
        });
    }

    pub fn fill(&self, id: &str, text: &str) {
        let field = self.find(&format!("//*[@id='{id}']")).unwrap();
        let _a_list_has_nothing_to_clear = self.call(&format!("{field}/clear"), json!({}));
        self.call(&format!("{field}/value"), json!({ "text": text })).unwrap();
    }

    /// Checks that nothing runs off the side at each size, and leaves pictures in `target/tmp/`.
    #[track_caller]
    pub fn look(&self, name: &str) {
        for (width, height) in [(360, 740), (1280, 800), (800, 480)] {
            self.resize(width, height);
            let picture = self.session.get("/screenshot").unwrap().json();
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("page-{name}-{width}.png"));
            std::fs::write(path, BASE64_STANDARD.decode(picture["value"].as_str().unwrap()).unwrap()).unwrap();
            assert_eq!(self.run("return document.documentElement.scrollWidth"), width, "{name}");
        }
    }

    fn resize(&self, width: u32, height: u32) {
        let params = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("/goog/cdp/execute", json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": params }))
            .unwrap();
    }

    fn find(&self, xpath: &str) -> Option<String> {
        let found = self.call("/element", json!({ "using": "xpath", "value": xpath })).ok()?;
        Some(format!("/element/{}", found.as_object()?.values().next()?.as_str()?))
    }

    fn call(&self, path: &str, body: Value) -> Result<Value, String> {
        let answer = self.session.post(path, &body).unwrap();
        if answer.status == 200 { Ok(answer.json()["value"].take()) } else { Err(answer.body) }
    }
}
