//! Tests that need a name node and a data node with settings of their own.

use std::net::{SocketAddr, TcpStream};
use std::process::Child;
use std::time::{Duration, Instant};

use super::proxy::{Action, Direction, Proxy};
use super::{OnHdfs, free_address, site, text};
use crate::sandbox::Sandbox;

const JAVA: &str = "$HADOOP_HOME/jdk/bin/java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC \
                    -Xmx400m -cp $HADOOP_HOME/hadoop.jar:.:$HADOOP_HOME/etc org.apache.hadoop.hdfs.server";

struct Servers {
    name_node: SocketAddr,
    daemons: Vec<Child>,
    folder: Sandbox,
}

impl Servers {
    /// Starts a name node alone.
    fn start(settings: &[String]) -> Self {
        let (folder, name_node) = (Sandbox::new(), free_address());
        let data = folder.path("data");
        let core = [
            format!("fs.defaultFS=hdfs://{name_node}"),
            format!("hadoop.tmp.dir={}", data.display()),
        ];
        let pages = ["namenode.http-address", "datanode.http.address", "datanode.ipc.address"];
        let pages = pages.map(|name| format!("dfs.{name}=127.0.0.1:0"));
        let folder = folder
            .file("core-site.xml", site(&core))
            .file("hdfs-site.xml", site(&[&pages, settings].concat()));
        folder.succeed(&format!("{JAVA}.namenode.NameNode -format -force"));
        let mut servers = Self { name_node, daemons: Vec::new(), folder };
        servers.add("namenode.NameNode");
        servers.wait_until(|_| TcpStream::connect(name_node).is_ok());
        servers
    }

    fn add(&mut self, class: &str) {
        let mut daemon = self.folder.command(&format!("exec {JAVA}.{class} >> log 2>&1"));
        self.daemons.push(daemon.spawn().unwrap());
    }

    /// Java can take minutes to start on a busy machine.
    fn wait_until(&mut self, is_ready: impl Fn(&Self) -> bool) {
        let start = Instant::now();
        while !is_ready(self) {
            let are_up = self.daemons.iter_mut().all(|daemon| daemon.try_wait().unwrap().is_none());
            assert!(are_up && start.elapsed().as_secs() < 300, "{}", self.folder.read("log"));
            std::thread::sleep(Duration::from_millis(500));
        }
    }

    fn answers(&self, command: &str) -> bool {
        let line =
            format!("streamrun exec --real-storage -- hadoop fs -fs hdfs://{}", self.name_node);
        self.folder.run(&format!("{line} {command}")).code == Some(0)
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        for daemon in &mut self.daemons {
            let _ = (daemon.kill(), daemon.wait());
        }
    }
}

#[test]
fn a_name_node_in_safe_mode_is_named_before_any_task_runs() {
    // No data node ever comes.
    let settings = ["dfs.namenode.safemode.min.datanodes=1".to_owned()];
    let mut servers = Servers::start(&settings);
    servers.wait_until(|servers| servers.answers("-ls /"));
    let output = format!("hdfs://{}/out", servers.name_node);
    let sandbox = Sandbox::new().file("in", "a\n");
    let ran =
        sandbox.run(&format!("streamrun -input in -output {output} -mapper \"touch $PWD/ran\""));
    ran.exits(5).logs(&output).logs("the name node is in safe mode").logs("-safemode get");
    assert_eq!(sandbox.list(""), "in");
}

#[test]
fn a_job_outlives_a_data_nodes_broken_connections_and_the_servers_settings_count() {
    // The name node tells clients the address that the data node calls it from, with the port that
    // it listens on. So the proxy gets that address, and the data node another.
    let advertised = free_address();
    let data_node = SocketAddr::from(([127, 0, 0, 2], advertised.port()));
    let proxy = Proxy::start_at(advertised, data_node);
    let mut servers = Servers::start(&[
        format!("dfs.datanode.address={data_node}"),
        "dfs.replication=1".to_owned(),
        "dfs.namenode.accesstime.precision=1".to_owned(),
        "fs.trash.interval=60".to_owned(),
    ]);
    servers.add("datanode.DataNode");
    servers.wait_until(|servers| servers.answers("-put -f core-site.xml /ready"));
    let hdfs = OnHdfs::at(&servers.name_node.to_string(), Sandbox::new().file("in", text(150_000)));
    let job = "streamrun --overwrite -D mapreduce.job.maps=1 --site dfs.blocksize=1m -mapper cat \
               -reducer NONE";
    hdfs.succeed(&format!("{job} -input in -output right"));

    for (direction, action, times) in [
        (Direction::ToClient, Action::Cut, 100),
        (Direction::ToClient, Action::Stall, 2),
        (Direction::ToServer, Action::Cut, 2),
    ] {
        let before = proxy.faults();
        proxy.after_every(400_000, direction, action, times);
        let ran = hdfs.succeed(&format!(
            "{} -input $H/in -output $H/out",
            job.replace("-D", "-D dfs.client.socket-timeout=3000 -D")
        ));
        assert!(proxy.faults() >= before + 2);
        // A read resumes within its attempt.
        assert!(direction == Direction::ToServer || !ran.stderr.contains("Failed map tasks"));
        proxy.set_rule(|_, _| Action::Pass);
        hdfs.succeed("rm -rf got; fs -get $H/out got && diff -r got right");
    }
    proxy.set_rule(|_, _| Action::Cut);
    hdfs.run(&format!("{job} -input $H/in -output none")).exits(1).logs("/in: no data node");
    hdfs.succeed("fs -rm $H/in").logs("to trash at");
}
