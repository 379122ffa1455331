package dataserver

import (
	"strings"
	"testing"
)

func TestOfImage(t *testing.T) {
	for image, want := range map[string]string{
		"postgres":                                   "PostgreSQL",
		"docker.io/library/postgres:16-alpine":       "PostgreSQL",
		"localhost:5000/bitnami/redis@sha256:0a1b":   "Redis",
		"mcr.microsoft.com/mssql/server:2022-latest": "SQL Server",
		"example.com/shop/server":                    "",
		"postgrest/postgrest":                        "",
		"mongo-express":                              "",
		"my-redis":                                   "",
		"redis/app:postgres":                         "",
		"":                                           "",
	} {
		if got := OfImage(image); got != want {
			t.Errorf("%q is %q, want %q", image, got, want)
		}
	}
}

func TestOfProcess(t *testing.T) {
	for _, c := range []struct {
		executable string
		args       []string
		want       string
	}{
		{"/usr/bin/redis-check-rdb", []string{"redis-server 127.0.0.1:6379"}, "Redis"},
		{"", []string{"/usr/bin/redis-server 127.0.0.1:6379"}, "Redis"},
		{`C:\Program Files\MySQL\bin\MYSQLD.EXE`, nil, "MySQL"},
		{"/usr/bin/java", []string{"java", "-m", "org.elasticsearch.server/org.elasticsearch.bootstrap.Elasticsearch"}, "Elasticsearch"},
		{"/usr/bin/java", []string{"java", "-cp", "kafka.jar", "shop.Main"}, ""},
		{"/usr/bin/redis-cli", []string{"redis-cli", "redis-server"}, ""},
		{"/opt/postgres/api", []string{"postgres"}, ""},
		{"", nil, ""},
	} {
		if got := OfProcess(c.executable, c.args); got != c.want {
			t.Errorf("%q %q is %q, want %q", c.executable, c.args, got, c.want)
		}
	}
}

func TestOfCommand(t *testing.T) {
	for command, want := range map[string]string{
		"redis-server --port 1": "Redis",
		"docker run --rm -p5432:5432 -e A=b --name=db postgres:16 -N 5": "PostgreSQL",
		"podman run --rm --name postgres --network redis app postgres":  "",
		"docker compose -f dev.yaml up --no-log-prefix redis":           "Redis",
		"docker compose up db":     "a database",
		"docker compose up db api": "",
		"docker compose up":        "",
	} {
		if got := OfCommand(strings.Fields(command)); got != want {
			t.Errorf("OfCommand(%q) = %q, want %q", command, got, want)
		}
	}
}
