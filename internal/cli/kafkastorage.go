package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"highwater/config"
	"highwater/internal/kafka"
)

// clusterIDNote is where the compat image's launch script looks for a cluster id.
const clusterIDNote = "/etc/kafka/cluster-id"

func newKafkaStorageCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{Use: "kafka-storage", Short: "Choose the id of a new cluster"}
	cmd.AddCommand(newKafkaFormatCommand(p), &cobra.Command{
		Use:   "random-uuid",
		Short: "Print a new id",
		Args:  needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), kafka.NewUUID())
			return err
		},
	})
	return cmd
}

// A node formats its own storage, so all that is left to do is to pass
// the id and the users on.
func newKafkaFormatCommand(p Process) *cobra.Command {
	var id, file string
	var scramUsers []string
	var ignoreFormatted bool
	cmd := &cobra.Command{
		Use:   "format",
		Short: "Note the cluster id and users for the node's first start",
		Args:  needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if id == "" {
				return usagef(cmd, "--cluster-id is missing")
			}
			initial, err := asInitialUsers(scramUsers)
			if err != nil {
				return usageError(cmd, err)
			}
			// The image's own file starts out empty, and must not hide a mounted one.
			if info, err := os.Stat(file); err == nil && info.Size() == 0 {
				file = ""
			}
			cfg, err := config.Load(config.Sources{File: file, Environ: p.Environ})
			if err != nil {
				return err
			}
			outcome := "The node will format its storage for the cluster " + id + "."
			_, missing := os.Stat(filepath.Join(cfg.MetadataDir(), "meta.properties"))
			switch {
			case missing == nil && !ignoreFormatted:
				return fmt.Errorf("%s is formatted already; add --ignore-formatted to keep it", cfg.MetadataDir())
			case missing == nil:
				outcome = cfg.MetadataDir() + " is formatted already, and keeps its cluster id."
			case cfg.ClusterID() != "" && cfg.ClusterID() != id:
				outcome = "The settings name the cluster " + cfg.ClusterID() + ", which wins over " + id + "."
			default:
				if err := os.WriteFile(clusterIDNote, []byte(id), 0o644); err != nil {
					return err
				}
			}
			if err := noteInitialUsers(cfg, initial); err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), safe(outcome))
			return err
		},
	}
	cmd.Flags().StringVarP(&id, "cluster-id", "t", "", "the cluster's `ID`")
	cmd.Flags().StringVarP(&file, "config", "c", "", "the node's settings `FILE`")
	cmd.Flags().StringArrayVarP(&scramUsers, "add-scram", "S", nil, "a first user, as `MECHANISM=[name=NAME,password=PASSWORD]`; may be repeated")
	cmd.Flags().BoolVarP(&ignoreFormatted, "ignore-formatted", "g", false, "succeed if the storage is formatted already")
	return cmd
}
