package interop

import (
	"os/exec"
	"testing"
)

// startPython runs a driver with the packages of the virtual environment, and
// before them those in the directory first, if one is named.
func startPython(t *testing.T, script, first string, s settings) client {
	cmd := exec.Command(cached(t, "python/bin/python"), "-B", "python/"+script, s.json())
	cmd.Env = append(cmd.Environ(), "PYTHONPATH="+first)
	return startDriver(t, cmd)
}

func connectConfluent(t *testing.T, r route) client {
	return startPython(t, "confluent.py", "", r.forLibrdkafka())
}

func connectKafkaPython(t *testing.T, r route) client {
	return startPython(t, "kafka_python.py", "", r.forKafkaPython())
}

func connectOldKafkaPython(t *testing.T, r route) client {
	return startPython(t, "kafka_python.py", cached(t, "python/old"), r.forKafkaPython())
}

func connectKafkaJS(t *testing.T, r route) client {
	cmd := exec.Command("node", "node/driver.js", r.forKafkaJS().json())
	cmd.Env = append(cmd.Environ(), "NODE_PATH="+cached(t, "node/node_modules"))
	return startDriver(t, cmd)
}
