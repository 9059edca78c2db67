classdef LatentiaClient < handle
    % Latentia's adaptive designs from MATLAB or Octave. Copy this file as it is.
    % The arguments are the latentia program and the options of `threshold next --stream`.
    properties
        next  % the stimulus to show; empty once done
    end
    properties (Access = private)
        process, trials, replies
    end
    methods
        function self = LatentiaClient(program, varargin)
            words = javaObject('java.util.ArrayList');
            for word = [{program, 'threshold', 'next', '--stream'}, varargin]
                words.add(javaObject('java.lang.String', num2str(word{1}, 17)));
            end
            builder = javaObject('java.lang.ProcessBuilder', words);
            builder.directory(javaObject('java.io.File', pwd));
            builder.environment().remove('LD_LIBRARY_PATH');  % MATLAB's would mislead Python
            builder.redirectErrorStream(true);
            self.process = builder.start();
            self.trials = javaObject('java.io.PrintStream', self.process.getOutputStream(), true);
            self.replies = javaObject('java.util.Scanner', self.process.getInputStream());
            self.read();
        end
        function record(self, stimulus, response, time)
            % Save a trial as it was really shown, and move `next` on.
            if nargin < 4, time = NaN; end
            self.trials.println(sprintf('%.17g %d %.17g', stimulus, response, time));
            self.read();
        end
        function close(self)
            self.trials.close();
            self.process.waitFor();
        end
    end
    methods (Access = private)
        function read(self)
            while self.replies.hasNextLine()
                reply = char(self.replies.nextLine());
                if strcmp(reply, 'done'), self.next = []; return; end
                if ~isnan(str2double(reply)), self.next = str2double(reply); return; end
                if strncmp(reply, 'error', 5), error('latentia:trial', '%s', reply); end
                disp(reply);  % a notice, or why Latentia is about to stop
            end
            error('latentia:stopped', 'Latentia stopped.');
        end
    end
end
