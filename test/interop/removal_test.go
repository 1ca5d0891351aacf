package interop

import (
	"testing"

	"highwater/test/proc"
)

func TestKafkasToolsRemoveADrainedNode(t *testing.T) {
	t.Parallel()
	sh := newShell(t, proc.Layout{Combined: 4})
	admin, leaver := newAdmin(t, sh.cluster), sh.cluster.Node(4)
	must(t, admin.CreateTopic("kept", nil, []int32{4, 1, 2}))
	sh.produce("kept", 10)
	directory, err := leaver.DirectoryID()
	must(t, err)

	must(t, leaver.Command("drain", "4", "--execute"))
	sh.awaitDirs(leaver, "kept")
	sh.run("metadata-quorum remove-controller --controller-id 4 --controller-directory-id=" + directory)
	must(t, leaver.Terminate())
	sh.run("cluster unregister --id 4").is("Broker 4 is no longer registered.")

	sh.run("cluster list-endpoints --include-fenced-brokers").lacks(`4 .*`)
	sh.run("metadata-quorum describe --status").has(`CurrentObservers: \[\]`)
	sh.run("get-offsets --topic kept").is("kept:0:10")
}

func TestKafkasToolsTuneAndRemoveADedicatedController(t *testing.T) {
	t.Parallel()
	sh := newShell(t, proc.Layout{Controllers: 3, Brokers: 1})
	leaver := sh.cluster.Node(3)
	directory, err := leaver.DirectoryID()
	must(t, err)

	loggers := "configs --bootstrap-controller " + leaver.ControllerAddress + " --entity-type broker-loggers --entity-name "
	sh.run(loggers + "3 --alter --add-config quorum=DEBUG").has(`Completed updating config for broker-logger 3\.`)
	sh.run(loggers + "3 --describe").has(`quorum=DEBUG sensitive=false .*`)
	sh.run(loggers + "2 --describe").has(`quorum=INFO sensitive=false .*`)

	sh.run("metadata-quorum remove-controller --controller-id 3 --controller-directory-id=" + directory)
	must(t, leaver.Terminate())
	sh.run("cluster unregister-controller --id 3").is("Controller 3 is no longer registered.")
	sh.run("metadata-quorum describe --status").lacks(`Current(Voters|Observers): .*"id": 3,.*`)
}
