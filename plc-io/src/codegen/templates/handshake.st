{% macro crc_of(block, first, last) %}
        bits16 := 16#FFFF;
        FOR i := {{ first }} TO {{ last }} DO bits16 := {{ name }}_Crc(so_far := bits16, both := {{ block }}[i]); END_FOR;
{%- endmacro %}
{% macro declare(variables) %}
{% for variable in variables %}
    {{ variable.name }} : {{ variable.type }}; (* {{ variable.note }} *)
{% endfor %}
{% endmacro %}
(* Call one instance in every scan. *)
FUNCTION_BLOCK {{ name }}
{% if scl %}
{ S7_Optimized_Access := 'TRUE' }
{% endif %}
VAR_INPUT
    agent_block : ARRAY[0..{{ agent.last }}] OF WORD; (* the registers from {{ agent.address }} *)
    ready : BOOL; (* the machine can take a job now *)
    report : BOOL; (* a result is in the inputs below; hold it and them until `stored`, then drop it for a scan *)
{{ declare(inputs) -}}
END_VAR
VAR_OUTPUT
    plc_block : ARRAY[0..{{ plc.last }}] OF WORD; (* for the registers from {{ plc.address }} *)
    stored : BOOL; (* the reported result would survive a power cut: release the part *)
    text_cut : BOOL; (* a text of the last result was longer than its field *)
    agent_alive : BOOL; (* its heartbeat moved in the last 3 s; the next four are FALSE without it *)
    can_store : BOOL; (* start no cycle of your own without it: the result would have to wait *)
    mes_reachable : BOOL;
    store_filling : BOOL;
    needs_person : BOOL;
    new_job : BOOL; (* TRUE for one scan: a job was taken, and is in the outputs below *)
{{ declare(outputs) -}}
END_VAR
(* Retain these four together, or none of them. With none, a power cut loses a result that still waits.
   With only some, it can lose a result in silence or run a job twice. *)
VAR RETAIN
    sealed : ARRAY[5..{{ plc.last }}] OF WORD; (* the record: CRC, epoch, result_no and the result *)
    waiting : BOOL;
    published : BOOL;
    job_taken : WORD;
END_VAR
(* These need no retaining, and must never be retained without those four. *)
VAR
    started : BOOL;
    old_offer : ARRAY[0..3] OF WORD;
    heartbeat : WORD;
    agent_heartbeat : WORD;
    agent_seen : BOOL;
    silence : {{ "TON_TIME" if scl else "TON" }};
END_VAR
{{ "VAR_TEMP" if scl else "VAR" }}
    has_epoch : BOOL; changed : BOOL; fits : BOOL; fresh : BOOL; i : INT; k : INT;
    bits16 : WORD; bits32 : DWORD;{{ " bits64 : LWORD;" if "bits64 :=" in calls else "" }}
END_VAR
{% if scl %}
BEGIN
{% endif %}
    changed := NOT started;
    IF NOT started THEN
        (* An offer from before the start may be the epoch of the PLC's last life. *)
        FOR i := 0 TO 3 DO old_offer[i] := agent_block[10 + i]; END_FOR;
        agent_heartbeat := agent_block[0];
        started := TRUE;
    END_IF;

    (* The epoch tells one life of the counters from the next. *)
    has_epoch := (sealed[6] OR sealed[7] OR sealed[8] OR sealed[9]) <> 16#0000;
    IF NOT has_epoch THEN
{{ crc_of("agent_block", 10, 13) }}
        fits := bits16 = agent_block[9];
        fresh := FALSE;
        FOR i := 0 TO 3 DO fresh := fresh OR agent_block[10 + i] <> old_offer[i]; END_FOR;
        IF fits AND fresh THEN
            FOR i := 0 TO 3 DO sealed[6 + i] := agent_block[10 + i]; END_FOR;
            changed := TRUE;
        END_IF;
    END_IF;

    (* The ack is a copy of the record's CRC, epoch and result_no. *)
    fits := TRUE;
    FOR i := 0 TO 6 DO fits := fits AND agent_block[2 + i] = sealed[5 + i]; END_FOR;
    IF fits THEN waiting := FALSE; END_IF;

    IF NOT report THEN
        published := FALSE;
    ELSIF has_epoch AND NOT published AND NOT waiting THEN
        text_cut := FALSE;
{% for input in inputs %}
{% for line in input.code %}
        {{ line }}
{% endfor %}
{% endfor %}
        sealed[11] := {{ name }}_Next(number := sealed[11]);
        IF sealed[11] = 16#0000 THEN sealed[10] := {{ name }}_Next(number := sealed[10]); END_IF;
        IF (sealed[10] OR sealed[11]) = 16#0000 THEN sealed[11] := 16#0001; END_IF;
        changed := TRUE;
        published := TRUE;
        waiting := TRUE;
    END_IF;
    stored := published AND NOT waiting;

    IF changed THEN
{{ crc_of("sealed", 6, plc.last) }}
        sealed[5] := bits16;
    END_IF;

    (* A job must be for this epoch, be the next in number, and be whole. *)
    new_job := ready AND has_epoch AND agent_block[19] = {{ name }}_Next(number := job_taken);
    FOR i := 0 TO 3 DO new_job := new_job AND agent_block[15 + i] = sealed[6 + i]; END_FOR;
    IF new_job THEN
{{ crc_of("agent_block", 15, agent.last) }}
        new_job := bits16 = agent_block[14];
    END_IF;
    IF new_job THEN
        job_taken := agent_block[19];
{% for output in outputs %}
{% for line in output.code %}
        {{ line }}
{% endfor %}
{% endfor %}
    END_IF;

    silence(IN := agent_block[0] = agent_heartbeat, PT := T#3s);
    agent_seen := agent_seen OR agent_block[0] <> agent_heartbeat;
    agent_heartbeat := agent_block[0];
    agent_alive := agent_seen AND NOT silence.Q;
    can_store := agent_alive AND (agent_block[1] AND 16#0001) <> 16#0000;
    mes_reachable := agent_alive AND (agent_block[1] AND 16#0002) <> 16#0000;
    store_filling := agent_alive AND (agent_block[1] AND 16#0004) <> 16#0000;
    needs_person := agent_alive AND (agent_block[1] AND 16#0008) <> 16#0000;

    heartbeat := {{ name }}_Next(number := heartbeat);
    bits16 := BOOL_TO_WORD(ready AND has_epoch AND NOT new_job);
    IF waiting THEN bits16 := bits16 OR 16#0002; END_IF;
    plc_block[0] := {{ magic }};
    plc_block[1] := {{ layout_id }};
    plc_block[2] := heartbeat;
    plc_block[3] := bits16;
    plc_block[4] := job_taken;
    FOR i := 5 TO {{ plc.last }} DO plc_block[i] := sealed[i]; END_FOR;
END_FUNCTION_BLOCK

