package interop

import (
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"highwater/test/proc"
	"highwater/test/secure"
)

var mirrorSetting = flag.String("mirror", "", "a further `line` for MirrorMaker's properties, such as offset.lag.max=100")

func TestMirrorMakerMovesAClusterToUsAndBack(t *testing.T) {
	kafka, highwater := startSites(t)
	kafka.createTopics()
	kafka.admitUsers()

	there := newMigration(t, kafka, highwater)
	there.copyUsersACLsAndQuotas()
	there.copyTopicsAndGroups("there", 4*24*time.Hour)

	kafka.deleteTopics()
	newMigration(t, highwater, kafka).copyTopicsAndGroups("back", 5*24*time.Hour)
}

// migration follows docs/migrating.md, and runs the commands that it finds there.
type migration struct {
	t        *testing.T
	from, to *site
	page     manualPage
	terminal terminal
}

func newMigration(t *testing.T, from, to *site) migration {
	m := migration{t, from, to, readManual(t, "migrating.md"), newTerminal(t, from.broker)}
	m.terminal.write("old.properties", from.admin.forJava().pairs()...)
	m.terminal.write("new.properties", to.admin.forJava().pairs()...)
	return m
}

func (m migration) run(heading string, block int) string {
	m.t.Helper()
	return m.terminal.run(m.page["Prepare"][0], m.page[heading][block])
}

func (m migration) copyUsersACLsAndQuotas() {
	for _, user := range siteUsers {
		m.terminal.write(user+".password", secure.Password(user))
	}
	m.run("Copy the users", 0)
	m.run("Copy the ACLs", 0)
	m.run("Copy the quotas", 0)
	m.awaitSame("ACLs", (*site).acls)
	m.awaitSame("quotas", (*site).quotas)
}

// copyTopicsAndGroups moves a site that is in use, and whose operator changes a retention meanwhile.
func (m migration) copyTopicsAndGroups(label string, retention time.Duration) {
	m.from.writeBacklog(label)
	for _, lag := range groupLags {
		m.from.commit(groupBehindBy(lag), slices.Max(groupLags)-liveRecords)
	}
	mirror := m.startMirrorMaker()
	m.awaitCopyOfOrders()

	m.from.alterOrders("retention.ms", fmt.Sprint(retention.Milliseconds()))
	for round := range liveRecords / liveBatch {
		m.from.writeOrders(fmt.Sprint(label, "-live", round), liveBatch)
		m.awaitCopyOfOrders()
	}
	for _, lag := range groupLags {
		m.from.commit(groupBehindBy(lag), lag)
	}

	sums := strings.Split(m.run("Switch", 0), "\n")
	if sums[0] != sums[1] {
		m.t.Errorf("the checksums of a whole copy differ: %q", sums)
	}
	m.awaitSame("settings", (*site).topicSettings)
	m.awaitSame("records", (*site).records)
	must(m.t, proc.Await(m.to.hasGroupAtTheEnd))
	if err := mirror.Terminate(); !endedBySIGTERM(err) {
		m.t.Fatalf("stopping MirrorMaker: %v", err)
	}
	m.run("Switch", 1)
	m.awaitSame("topics", (*site).topics)
	m.resumeGroups(label)
}

func (m migration) startMirrorMaker() *proc.Process {
	m.run("Copy the topics and groups", 0)
	m.terminal.run(
		fmt.Sprintf("sed -i 's/replication.factor=3/replication.factor=%d/' mirror.properties", len(m.to.cluster.Brokers)),
		fmt.Sprintf("echo '%s' >> mirror.properties", *mirrorSetting))
	properties := filepath.Join(m.terminal.dir, "mirror.properties")
	mirror, err := proc.Spawn(jvm(m.t, jars(m.t, "mirror"), "org.apache.kafka.connect.mirror.MirrorMaker", properties))
	must(m.t, err)
	m.t.Cleanup(func() {
		mirror.Kill()
		if m.t.Failed() {
			m.t.Logf("MirrorMaker to %s:\n%s", m.to.name, mirror.Output())
		}
	})
	return mirror
}

// endedBySIGTERM recognises the exit status of a JVM that has run its shutdown hooks.
func endedBySIGTERM(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 128+15
}

func (m migration) awaitCopyOfOrders() {
	m.t.Helper()
	want := m.from.countOrders()
	must(m.t, proc.Await(func() error {
		if got := m.to.countOrders(); got != want {
			return fmt.Errorf("%s has %d orders of %d", m.to.name, got, want)
		}
		return nil
	}))
}

func (m migration) awaitSame(what string, list func(*site) ([]string, error)) {
	m.t.Helper()
	var count int
	must(m.t, proc.Await(func() error {
		want, errFrom := list(m.from)
		got, errTo := list(m.to)
		if err := errors.Join(errFrom, errTo); err != nil {
			return err
		}
		if count = len(want); count == 0 || !slices.Equal(want, got) {
			return fmt.Errorf("%d %s (-%s +%s):\n%.4000s", count, what, m.from.name, m.to.name, cmp.Diff(want, got))
		}
		return nil
	}))
	m.t.Logf("%s to %s: the same %d %s", m.from.name, m.to.name, count, what)
}

// resumeGroups has the moved users write and read under the moved ACLs.
func (m migration) resumeGroups(label string) {
	m.to.writeOrders(label+"-moved", 1)
	for _, lag := range groupLags {
		again := m.to.readOrdersInGroup(groupBehindBy(lag), label+"-moved")
		for partition := range again {
			again[partition] -= lag
		}
		m.t.Logf("%s to %s: a group %d records behind in each partition reads %v again", m.from.name, m.to.name, lag, again)
		switch {
		case slices.Min(again) < 0:
			m.t.Error("that group has skipped records")
		case lag == 0 && slices.Max(again) > 0:
			m.t.Error("that group had read everything")
		case lag < liveRecords && slices.Max(again) >= backlogRecords-expiredRecords:
			m.t.Error("that group has begun anew")
		}
	}
}
