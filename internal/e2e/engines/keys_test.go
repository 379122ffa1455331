package engines

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"devctl/internal/testenv"
	"devctl/slots/ports"
)

// keys looks at each key's effect from inside.
func keys(r *rig) {
	r.Write(".env", "DOTENV=shared\n")
	r.Write("own.env", "FILE=own\n")
	r.Write("no-links.json", `{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["symlink", "symlinkat"], "action": "SCMP_ACT_ERRNO"}]}`)
	r.config(`
env.SHARED = "for-all"

[services.db]
command = ["sh", "-c", "fixture udp :53 & exec fixture serve -host 0.0.0.0 -port 53"]
ports = { http = @P0@, dns = { port = @P0@, protocol = "udp" } }
env = { OWN = "$SHARED" }
env_files = ["own.env"]

[services.db.container]
image = "box"
platform = "linux/` + runtime.GOARCH + `"
ports = { http = 53, dns = 53 }
inherit_env = false
hostname = "rabbit"
aliases = ["queue.test"]
extra_hosts = { "pinned.test" = "192.0.2.7", "gateway.test" = "host-gateway" }
shm_size = "48m"
tmpfs = ["/scratch:size=12m"]
ulimits = { nofile = 400, core = 0, nproc = { soft = 900, hard = 1024 } } # runc may raise a soft nofile
sysctls = { "net.core.somaxconn" = 777 }
cap_drop = ["ALL"]
cap_add = ["NET_BIND_SERVICE", "KILL"]
read_only = true
security_opt = ["no-new-privileges:true", "seccomp=no-links.json"]
devices = ["/dev/zero:/dev/nothing:r"]
labels = { "com.example.team" = "shop" }

[tasks.peer]
dependencies = ["db"]
command = ["sh", "-c", "hostname; fixture get http://queue.test:53/pid >/dev/null && fixture get http://rabbit:53/pid >/dev/null && echo reached"]
container.image = "box"

[tasks.alone]
command = "ls /sys/class/net"
container = { image = "box", network = "none" }

[tasks.mighty]
command = ["sh", "-c", "test -e /dev/kmsg && mount -t tmpfs none /tmp && echo mounted"]
container = { image = "box", network = "none", privileged = true }

[tasks.foreign]
command = "true"
container = { image = "box", platform = "linux/s390x", pull = "never" }

[tasks.plain]
command = "true"
container = { image = "box", pull = "never" }
`)
	taken, err := net.ListenPacket("udp", r.Expand("127.0.0.1:@P0@"))
	testenv.Must(r.T, err)
	r.says(1, "up", r.Expand("UDP port @P0@ is held"))
	taken.Close()
	testenv.Eventually(r.T, "no child that is being started holds it", func() bool { return !ports.BusyUDP(r.Port) })

	r.ok("up")
	seen := r.sh("db", `
hostname
grep -e pinned -e gateway /etc/hosts | sort -k2 | sed 's/^10[.][0-9.]*[.]1[^0-9]/G /; s/\t/ /'
df -k /dev/shm /scratch | awk 'NR > 1 { print $2 }'
awk '/processes/ { print $3; print $4 }' /proc/self/limits; ulimit -Hn; ulimit -Hc
cat /proc/sys/net/core/somaxconn
awk '/CapEff|NoNewPrivs/ { print $2 }' /proc/self/status
touch /file 2>/dev/null || echo read-only
touch /scratch/file; ln -s file /scratch/link 2>/dev/null || echo no links
head -c 3 /dev/nothing | wc -c
echo "$OWN,$FILE,$SHARED,$DOTENV,$PORT,$DEVCTL_INSTANCE"`)
	same(r.T, strings.ReplaceAll(seen, "\n", "|"), "rabbit|G gateway.test|192.0.2.7 pinned.test|49152|12288|900|1024|400|0|777|0000000000000420|1|read-only|no links|3|for-all,own,,,,")
	same(r.T, r.cli("ps --quiet --no-trunc --filter label=com.example.team=shop"), r.containerOf("db"))
	same(r.T, r.OK("sh", "-c", r.Expand("fixture ask 127.0.0.1:@P0@")), "echo from \n")
	same(r.T, r.OK("run", "-q", "peer"), "peer\nreached\n")
	same(r.T, r.OK("run", "-q", "alone"), "lo\n")
	if status, _ := os.ReadFile("/proc/self/status"); r.engine.Kind == "docker" && !regexp.MustCompile(`CapBnd:\s*0+[137]?f+\n`).Match(status) {
		r.says(1, "run mighty", "unable to apply caps") // Docker asks for all, even those that this machine lacks
	} else {
		r.ok("run mighty", "mounted")
	}

	r.says(1, "run foreign", "not for linux/s390x")
	r.Env = append(r.Env, "DOCKER_DEFAULT_PLATFORM=linux/s390x")
	r.says(1, "run plain", "not for linux/s390x")
}

// mountOptions has U on both engines, and options on a path with a colon.
func mountOptions(r *rig) {
	checkout := r.Dir + ":2"
	testenv.Must(r.T, os.Rename(r.Dir, checkout))
	r.Dir = checkout
	r.Write("out/old", "")
	r.config(`
[tasks.volume]
command = ["sh", "-c", "touch /data/file && stat -c %u:%g /data"]
container = { image = "box", user = "1234:99", volumes = ["data:/data:U", "./out:/out:z"], network = "none" }

[tasks.bind]
command = "touch /out/new"
container = { image = "box", user = "1234:99", volumes = ["./out:/out:U"], network = "none" }
`)
	same(r.T, r.OK("run", "-q", "volume"), "1234:99\n")
	if r.engine.Kind == "docker" {
		r.says(1, "run bind", "Docker has no mount option U")
		return
	}
	r.ok("run bind")
	_, err := os.Stat(filepath.Join(r.Dir, "out", "new"))
	testenv.Must(r.T, err)
}

// anyPort has several ports and no main one, and a port for datagrams.
func anyPort(r *rig) {
	r.config(`
[services.broker]
command = "SERVE -port $AMQP_PORT -gate /tmp/go"
ports = { admin = @P0@, amqp = @P1@ }
startup.timeout_seconds = 120
container.image = "box"

[services.dns]
command = "fixture udp 0.0.0.0:$PORT"
ports.dns = { port = @P2@, protocol = "udp" }
container.image = "box"
`)
	_, wait := r.Start("up", "--instance", "b")
	testenv.Eventually(r.T, "status says that no port is open", func() bool {
		return strings.Contains(r.OK("status", "--json", "--instance", "b"), "at any of its ports")
	})
	same(r.T, r.sh("broker --instance b", "touch /tmp/go; hostname"), "broker")
	same(r.T, wait().Code, 0)
	same(r.T, r.OK("sh", "-c", r.Expand("fixture ask 127.0.0.1:@P2+100@")), "echo from b\n")
}

// lingeringPort stands in for Lima, which frees a port seconds after its container has gone.
func lingeringPort(r *rig) {
	r.config(server)
	r.ok("up --instance b")
	r.ok("down --instance b")
	lingering, err := net.Listen("tcp", r.Expand("127.0.0.1:@P0+100@"))
	testenv.Must(r.T, err)
	defer lingering.Close()
	time.AfterFunc(2*time.Second, func() { lingering.Close() })
	r.ok("up --instance b")
	same(r.T, testenv.Get(r.Port+100, "/"), "db of b")
}
