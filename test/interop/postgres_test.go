package interop

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"highwater/test/proc"
)

// postgres is a test's own PostgreSQL server, on loopback, with logical decoding.
// Its user and its database are both "postgres".
type postgres struct {
	programs             string // their directory
	host, port, password string
}

func startPostgres(t *testing.T) postgres {
	db := postgres{programs: postgresPrograms(t), password: rand.Text()}
	var err error
	db.host, db.port, err = net.SplitHostPort(proc.ReserveAddress(t))
	must(t, err)

	// Another user could not reach into t.TempDir.
	dir, err := os.MkdirTemp("", "postgres")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.WriteFile(filepath.Join(dir, "password"), []byte(db.password), 0o644))
	var owner *syscall.Credential
	if os.Geteuid() == 0 { // as whom PostgreSQL refuses to run
		const nobody = 65534
		owner = &syscall.Credential{Uid: nobody, Gid: nobody}
		must(t, os.Chown(dir, nobody, nobody))
	}
	spawn := func(program string, args ...string) *proc.Process {
		cmd := db.command(program, append(args, "-D", "data")...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		p, err := proc.Spawn(cmd)
		must(t, err)
		return p
	}

	initdb := spawn("initdb", "--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync")
	if err := initdb.Wait(proc.Patience); err != nil {
		t.Fatalf("initdb: %v\n%s", err, initdb.Output())
	}
	server := spawn("postgres", "-h", db.host, "-p", db.port, "--unix_socket_directories=", "--wal_level=logical", "--fsync=off")
	t.Cleanup(func() {
		// SIGTERM would wait for clients, and SIGKILL leave shared memory behind.
		if !server.HasExited() {
			must(t, errors.Join(syscall.Kill(server.PID(), syscall.SIGQUIT), server.Wait(proc.Patience)))
		}
		if t.Failed() {
			t.Logf("PostgreSQL printed:\n%s", server.Output())
		}
	})
	must(t, proc.Await(func() error { return db.execute("SELECT") }))
	return db
}

// postgresPrograms looks first where Debian keeps them, which is off the PATH.
func postgresPrograms(t *testing.T) string {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		t.Fatalf("this test needs PostgreSQL's server: %v", err)
	}
	return filepath.Dir(initdb)
}

// command inherits no variable, as one could name another server.
func (db postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(db.programs, program), args...)
	cmd.Env = []string{"PGPASSWORD=" + db.password}
	return cmd
}

func (db postgres) execute(sql string) error {
	psql := db.command("psql", "--no-psqlrc", "--host", db.host, "--port", db.port, "--username=postgres", "--command", sql)
	if output, err := psql.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", sql, err, output)
	}
	return nil
}
