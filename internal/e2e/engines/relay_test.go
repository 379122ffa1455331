package engines

import (
	"net"
	"slices"
	"strings"

	"devctl/internal/testenv"
)

// hostServices has two stacks whose containers call their own host services.
func hostServices(r *rig) {
	r.config(`
[services.api]
command = "fixture serve"
ports.http = @P0@

[services.stats]
command = "fixture udp 127.0.0.1:$PORT"
ports.in = { port = @P1@, protocol = "udp" }

[services.private]
command = "fixture serve"
ports.http = @P2@

[proxy]
port = @P3@
routes = [{ path = "/paid", service = "private", strip_prefix = true, headers.Authorization = "token" }]

[services.front]
command = "fixture idle"
env = { API = "${services.api.url}", STATS = "${services.stats.host}:${services.stats.port}", PROXY = "${instance.proxy_url}" }
container.image = "box"
`)
	r.ok("up")
	r.ok("up --instance b")
	same(r.T, r.sh("front", "fixture get $API; fixture ask $STATS"), "api of default\necho from default")
	same(r.T, r.sh("front --instance b", "fixture get $API; fixture ask $STATS"), "api of b\necho from b")

	same(r.T, r.sh("front", "fixture get $PROXY/paid"), "private of default")
	same(r.T, r.sh("front --instance b", "fixture get $PROXY/paid"), "private of b")

	address := r.sh("front", "awk '/host.devctl.internal/ { print $1 }' /etc/hosts")
	refused := func(from, port string) {
		r.Helper()
		same(r.T, r.sh(from, r.Expand("timeout 1 fixture get http://"+address+":"+port+" 2>/dev/null || echo refused")), "refused")
	}
	refused("front", "@P2@")
	refused("front --instance b", "@P0@")
	refused("front --instance b", "@P3@")
	if conn, err := net.Dial("tcp", r.Expand(address+":@P0@")); err == nil { // the host's own programs
		defer conn.Close()
		_, _ = conn.Write([]byte("GET / HTTP/1.0\r\n\r\n"))
		n, _ := conn.Read(make([]byte, 1))
		same(r.T, n, 0)
	}

	r.ok("down --instance b")
	r.ok("restart api")
	r.killRole("supervisor")
	same(r.T, r.sh("front", "fixture get $API"), "api of default")
	r.Kill(r.keeperOf("front"))
	testenv.Eventually(r.T, "the relay's helper goes with its keeper", func() bool { return !strings.Contains(inventory(r.T, r.engine), ".relay-") })
}

func (r *rig) keeperOf(service string) int {
	r.Helper()
	for _, p := range r.Processes() {
		if slices.Contains(p.Args, "__keeper") && slices.Contains(p.Args, service) {
			return p.PID
		}
	}
	r.Fatalf("%s has no keeper", service)
	return 0
}
