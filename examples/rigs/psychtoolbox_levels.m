function psychtoolbox_levels(file)
% An adaptive two-choice session of contrasts in Psychtoolbox. Put LatentiaClient.m beside it.
% The arrow keys say which side held the disc, and Escape stops. The same file resumes a session.
program = 'latentia';  % or its full path, as `where latentia` or `which latentia` prints it
design = LatentiaClient(program, file, '--lowest', 0.005, '--highest', 1, '--axis', 'log', ...
                        '--alternatives', 2, '--precision', 0.15);
PsychDefaultSetup(2);
[window, area] = PsychImaging('OpenWindow', max(Screen('Screens')), 0.5);
[x, y] = RectCenter(area);
keys = KbName({'LeftArrow', 'RightArrow', 'ESCAPE'});
for trial = 1:120  % the most in one sitting
    if isempty(design.next), break; end
    side = randi(2);
    disc = CenterRectOnPoint([0 0 80 80], x + 150 * (2 * side - 3), y);
    Screen('FillOval', window, 0.5 * (1 + design.next), disc);
    onset = Screen('Flip', window, GetSecs + 0.5);
    Screen('Flip', window, onset + 0.1);
    pressed = false(1, 256);
    while ~any(pressed(keys))
        [~, pressed] = KbPressWait;
    end
    if pressed(keys(3)), break; end
    design.record(design.next, pressed(keys(side)));
end
design.close();
sca;
end
