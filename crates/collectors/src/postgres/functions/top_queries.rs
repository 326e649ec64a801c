//! The Function `top-queries`.

use gleaner_sdk::function::{Column, Method, Parameter, Refusal, Request, Summary, Table, Visualization};

use super::Job;
use super::field::{Field, Selection, sorting};

/// The columns of the extension's view. They follow the extension's version, which can be behind the server's.
const COLUMNS: &str = "\
SELECT a.attname, v.oid::regclass AS view
FROM pg_attribute a JOIN (
  SELECT c.oid FROM pg_extension e JOIN pg_class c ON c.relname = e.extname AND c.relnamespace = e.extnamespace
  WHERE e.extname IN ('pg_stat_monitor', 'pg_stat_statements') ORDER BY e.extname LIMIT 1
) v ON a.attrelid = v.oid";

const NO_EXTENSION: &str = "add `pg_stat_statements` to the server's `shared_preload_libraries`, and run `CREATE \
                            EXTENSION pg_stat_statements` in the database of `dsn`";

pub(super) fn method() -> Method<Job> {
    Method::table("top-queries", "The statements that have cost the server most", answer).parameter(sorting(&[
        ("totalTime", "Time in all"),
        ("calls", "Calls"),
        ("meanTime", "Time per call"),
        ("rows", "Rows"),
        ("sharedBlksHit", "Blocks found in the buffers"),
        ("sharedBlksRead", "Blocks read from disk"),
        ("tempBlksWritten", "Temporary blocks written"),
        ("cpuUserTime", "CPU time in user mode (pg_stat_monitor)"),
        ("cpuSysTime", "CPU time in the kernel (pg_stat_monitor)"),
    ]))
}

async fn answer(job: Job, request: Request) -> Result<Table, Refusal> {
    let options = job.options.top_queries;
    let timeout = options.function.admit("top_queries", job.timeout)?;
    let selection = Selection { fields: fields(), columns: job.session.fetch(COLUMNS, timeout).await? };
    // The server has quoted it.
    let view = selection.columns.first().ok_or_else(|| Refusal::new(503, NO_EXTENSION))?.name("view");
    let choice = request.choice(Parameter::SORT).unwrap_or_default();
    let order = selection.expression(choice);
    let order = order.ok_or_else(|| Refusal::new(400, format!("only `pg_stat_monitor` can rank by `{choice}`")))?;
    let (list, limit) = (selection.list(), options.limit());
    let statement = format!("SELECT {list} FROM {view} s ORDER BY {order} DESC NULLS LAST LIMIT {limit}");
    Ok(with_charts(selection.table(&job.session.fetch(&statement, timeout).await?, job.mask())).sorted_by(choice))
}

fn with_charts(table: Table) -> Table {
    table
        .chart("Calls", "Calls", &["calls"])
        .chart("Time", "Time running", &["totalTime"])
        .chart("PlanTime", "Time planning", &["totalPlanTime"])
        .chart("Plans", "Plans made", &["plans"])
        .chart("Rows", "Rows", &["rows"])
        .chart(
            "SharedBlocks",
            "Shared blocks",
            &["sharedBlksHit", "sharedBlksRead", "sharedBlksDirtied", "sharedBlksWritten"],
        )
        .chart(
            "LocalBlocks",
            "Local blocks",
            &["localBlksHit", "localBlksRead", "localBlksDirtied", "localBlksWritten"],
        )
        .chart("TempBlocks", "Temporary blocks", &["tempBlksRead", "tempBlksWritten"])
        .chart("IOTime", "Time on data files", &["blkReadTime", "blkWriteTime"])
        .chart("TempIOTime", "Time on temporary files", &["tempBlkReadTime", "tempBlkWriteTime"])
        .chart("WALRecords", "WAL records", &["walRecords", "walFpi"])
        .chart("WALBytes", "WAL written", &["walBytes"])
        .chart(
            "JITCounts",
            "JIT steps",
            &["jitFunctions", "jitInliningCount", "jitOptimizationCount", "jitEmissionCount"],
        )
        .chart(
            "JITTime",
            "Time compiling",
            &["jitGenerationTime", "jitInliningTime", "jitOptimizationTime", "jitEmissionTime"],
        )
        .chart("CPUTime", "CPU time", &["cpuUserTime", "cpuSysTime"])
        .grouping("database", "Database", &["database"])
        .grouping("user", "Role", &["user"])
        .default_chart("Calls", "database")
        .default_chart("Time", "database")
}

fn fields() -> [Field; 54] {
    let (text, count, time) = (Field::text, Field::integer, Field::milliseconds);
    let per_call = |summary, id, sources, tooltip| time(id, sources, tooltip).with(|it| it.summary(summary));
    [
        text("queryid", "queryid", "The hash by which the server tells statements apart")
            .with(Column::unique_key)
            .hidden(),
        Field::statement("query", "query", "The statement, with its constants replaced").with(Column::sticky),
        text("database", "dbid", "The database").by("(SELECT datname FROM pg_database WHERE oid = {})"),
        text("user", "userid", "The role that ran it").by("pg_get_userbyid({})"),
        count("calls", "calls", "How often it has run"),
        time("totalTime", "total_exec_time total_time", "The time of all runs"),
        per_call(Summary::Mean, "meanTime", "mean_exec_time mean_time", "The mean time of a run"),
        per_call(Summary::Min, "minTime", "min_exec_time min_time", "The shortest run").hidden(),
        per_call(Summary::Max, "maxTime", "max_exec_time max_time", "The longest run").hidden(),
        per_call(Summary::Max, "stddevTime", "stddev_exec_time stddev_time", "How much the runs vary").hidden(),
        count("plans", "plans", "How often it was planned").hidden(),
        time("totalPlanTime", "total_plan_time", "The time of all planning").hidden(),
        per_call(Summary::Mean, "meanPlanTime", "mean_plan_time", "The mean time to plan it").hidden(),
        per_call(Summary::Min, "minPlanTime", "min_plan_time", "The shortest planning").hidden(),
        per_call(Summary::Max, "maxPlanTime", "max_plan_time", "The longest planning").hidden(),
        per_call(Summary::Max, "stddevPlanTime", "stddev_plan_time", "How much the planning varies").hidden(),
        count("rows", "rows rows_retrieved", "The rows that it gave or changed"),
        count("sharedBlksHit", "shared_blks_hit", "Blocks that it found in the shared buffers"),
        count("sharedBlksRead", "shared_blks_read", "Blocks that it read into the shared buffers"),
        count("sharedBlksDirtied", "shared_blks_dirtied", "Shared blocks that it was first to change").hidden(),
        count("sharedBlksWritten", "shared_blks_written", "Shared blocks that it wrote out").hidden(),
        count("localBlksHit", "local_blks_hit", "Blocks of temporary tables that it found in memory").hidden(),
        count("localBlksRead", "local_blks_read", "Blocks of temporary tables that it read").hidden(),
        count("localBlksDirtied", "local_blks_dirtied", "Blocks of temporary tables that it changed").hidden(),
        count("localBlksWritten", "local_blks_written", "Blocks of temporary tables that it wrote out").hidden(),
        count("tempBlksRead", "temp_blks_read", "Blocks that it read back from spills"),
        count("tempBlksWritten", "temp_blks_written", "Blocks that it spilled for sorts and hashes"),
        time("blkReadTime", "shared_blk_read_time blk_read_time", "Time reading data, with track_io_timing on"),
        time("blkWriteTime", "shared_blk_write_time blk_write_time", "Time writing data, with track_io_timing on"),
        count("walRecords", "wal_records", "Records that it added to the WAL").hidden(),
        count("walFpi", "wal_fpi", "Whole pages that it added to the WAL").hidden(),
        count("walBytes", "wal_bytes", "Bytes that it added to the WAL").hidden(),
        count("jitFunctions", "jit_functions", "Functions that were compiled for it").hidden(),
        time("jitGenerationTime", "jit_generation_time", "Time generating code").hidden(),
        count("jitInliningCount", "jit_inlining_count", "How often code was inlined").hidden(),
        time("jitInliningTime", "jit_inlining_time", "Time inlining code").hidden(),
        count("jitOptimizationCount", "jit_optimization_count", "How often code was optimized").hidden(),
        time("jitOptimizationTime", "jit_optimization_time", "Time optimizing code").hidden(),
        count("jitEmissionCount", "jit_emission_count", "How often code was emitted").hidden(),
        time("jitEmissionTime", "jit_emission_time", "Time emitting code").hidden(),
        time("tempBlkReadTime", "temp_blk_read_time", "Time reading spills").hidden(),
        time("tempBlkWriteTime", "temp_blk_write_time", "Time writing spills").hidden(),
        text("toplevel", "toplevel", "Whether a client ran it, and not a function").by("{}::text").hidden(),
        // Only pg_stat_monitor has the rest.
        text("applicationName", "application_name", "What the client calls itself"),
        text("clientIp", "client_ip", "The client's address").hidden(),
        text("cmdType", "cmd_type_text", "The kind of statement").with(|it| it.visualization(Visualization::Pill)),
        Field::statement("comments", "comments", "The comments in it").hidden(),
        text("relations", "relations", "The tables that it uses").by("array_to_string({}, ', ')").hidden(),
        time("cpuUserTime", "cpu_user_time", "CPU time in user mode").hidden(),
        time("cpuSysTime", "cpu_sys_time", "CPU time in the kernel").hidden(),
        count("elevel", "elevel", "How severe its error was").with(|it| it.summary(Summary::Max)).hidden(),
        text("sqlcode", "sqlcode", "The SQLSTATE of its error").hidden(),
        Field::message("message", "message", "The text of its error").hidden(),
        text("bucketStartTime", "bucket_start_time", "The start of the period that the row covers").hidden(),
    ]
}
