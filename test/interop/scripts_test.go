package interop

import (
	"os/exec"
	"strings"
	"testing"
)

// startPython runs a driver with the packages of the virtual environment, and
// before them those in the directory first, if one is named.
func startPython(t *testing.T, script, first string, bootstrap []string) client {
	cmd := exec.Command(cached(t, "python/bin/python"), "-B", "python/"+script, strings.Join(bootstrap, ","))
	cmd.Env = append(cmd.Environ(), "PYTHONPATH="+first)
	return startDriver(t, cmd)
}

func connectConfluent(t *testing.T, bootstrap []string) client {
	return startPython(t, "confluent.py", "", bootstrap)
}

func connectKafkaPython(t *testing.T, bootstrap []string) client {
	return startPython(t, "kafka_python.py", "", bootstrap)
}

func connectOldKafkaPython(t *testing.T, bootstrap []string) client {
	return startPython(t, "kafka_python.py", cached(t, "python/old"), bootstrap)
}

func connectKafkaJS(t *testing.T, bootstrap []string) client {
	cmd := exec.Command("node", "node/driver.js", strings.Join(bootstrap, ","))
	cmd.Env = append(cmd.Environ(), "NODE_PATH="+cached(t, "node/node_modules"))
	return startDriver(t, cmd)
}
