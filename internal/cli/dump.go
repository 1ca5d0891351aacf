package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"highwater/internal/logstore"
	"highwater/internal/logstore/dirs"
	"highwater/internal/quorum"
)

func newDumpCommand() *cobra.Command {
	var d dump
	cmd := &cobra.Command{
		Use:   "dump PATH",
		Short: "Print and verify stored files, offline",
		Long: `Print and verify stored files. It needs no running node, and changes nothing.

PATH is a partition's directory, or one file of it: a .log, .index, .timeindex,
.txnindex or .snapshot. Or it is the metadata store, highwater-metadata/raft.db.
Damage is named by its position in the file, and makes the exit status 3. A
segment that a node is writing may seem to end inside a batch.`,
		Example: `  broker dump data/orders-0 --quiet
  broker dump data/orders-0/00000000000000000000.log --records
  broker dump data/highwater-metadata --records --json`,
		Args: needs("PATH"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if d.quiet && d.records {
				return usagef(cmd, "give --quiet or --records, not both")
			}
			paths, err := filesToDump(args[0])
			if err != nil {
				return err
			}
			d.ctx, d.out = cmd.Context(), bufio.NewWriter(cmd.OutOrStdout())
			if err := cmp.Or(d.examine(paths), d.out.Flush()); err != nil || d.damaged == 0 {
				return err
			}
			return errProblem
		},
	}
	cmd.Flags().BoolVar(&d.json, "json", false, "print one JSON object a line")
	cmd.Flags().BoolVar(&d.records, "records", false, "print each record too")
	cmd.Flags().BoolVarP(&d.quiet, "quiet", "q", false, "print only damage and the summary")
	return cmd
}

func filesToDump(path string) (paths []string, err error) {
	known := func(name string) bool { return logstore.CanExamine(name) || quorum.IsStoreFile(name) }
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; give the path of a partition's directory or file, or of the metadata store", err)
	case info.Mode().IsRegular() && known(info.Name()):
		return []string{path}, nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is not named like a file that dump reads, such as 00000000000000000000.log or raft.db; see `broker dump --help`", path)
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if file := filepath.Join(path, entry.Name()); !entry.IsDir() && (logstore.CanExamine(entry.Name()) || file == quorum.StoreFile(path)) {
			paths = append(paths, file)
		}
	}
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s holds no log and no metadata store; name a partition's directory, or %s", path, dirs.RaftDirName)
	}
	return paths, err
}

func (d *dump) examine(paths []string) error {
	for _, path := range paths {
		var err error
		if quorum.IsStoreFile(filepath.Base(path)) {
			err = d.examineStore(path)
		} else {
			err = logstore.Examine(path, d)
		}
		if err != nil {
			return err
		}
	}
	d.print("summary", fact{"files", len(paths)}, fact{"batches", d.batches}, fact{"records", d.recordCount}, fact{"damaged", d.damaged})
	return d.Err()
}
