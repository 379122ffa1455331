package literal

import (
	"path"
	"strings"
)

// defaultPort gives the port that a data server's URL means if it has none, or 0.
func defaultPort(scheme string) int {
	switch strings.ToLower(scheme) {
	case "postgres", "postgresql", "postgis", "asyncpg", "psycopg", "psycopg2": // as in postgresql+asyncpg://
		return 5432
	case "mysql", "mysql2", "mariadb", "pymysql":
		return 3306
	case "redis", "rediss", "valkey":
		return 6379
	case "mongodb":
		return 27017
	case "amqp":
		return 5672
	case "nats":
		return 4222
	}
	return 0
}

// implied finds where the wanted ports would stand in URLs such as postgres://localhost/shop.
func implied(text string, wanted Wanted) (found []Port) {
	if !strings.Contains(text, "://") {
		return nil
	}
	for _, at := range patterns().url.FindAllStringSubmatchIndex(text, -1) {
		scheme, hostEnd, rest := text[at[2]:at[3]], at[5], text[at[6]:at[7]]
		hasNone := (rest == "" || strings.ContainsAny(rest[:1], "/?;)}")) && !strings.Contains(rest, "port=")
		if number := defaultPort(scheme); number != 0 && hasNone && wanted(number) {
			found = append(found, Port{Start: hostEnd, End: hostEnd, Number: number})
		}
	}
	return found
}

// kindByClient judges a port option that has no host option, by the program that gets it.
func kindByClient(command string) (kind Kind, variable string) {
	kind = Unknown
	for word := range strings.FieldsSeq(command) {
		if host, joined := strings.CutPrefix(word, "-h"); joined && kind != Unknown { // as in mysql -h127.0.0.1
			return kindOf(strings.Trim(host, `"'`))
		}
		if kind != Unknown {
			continue
		}
		switch strings.TrimSuffix(path.Base(word), ".exe") {
		case "psql", "pg_dump", "pg_dumpall", "pg_restore", "pg_isready", "pgbench", "pgcli", "createdb", "dropdb", "createuser", "dropuser":
			kind, variable = Assigned, "PGPORT"
		case "mysql", "mysqladmin", "mysqldump", "mariadb", "mariadb-admin", "mariadb-dump":
			kind, variable = Assigned, "MYSQL_TCP_PORT"
		case "redis-cli", "redis-benchmark", "redis-server", "valkey-cli", "valkey-server", "mongosh", "mongod", "mongodump", "mongorestore", "mongoimport":
			kind = Local
		}
	}
	return kind, variable
}
